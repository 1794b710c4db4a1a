"""What the steps of one analysis share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from propcache import cached_property

from ..classifiers.base import Classifier
from ..evaluation.study import Study
from ..preprocessing.training import Training
from ..results.description import Analysis
from ..results.methods import classifiers_of, selectors_of
from ..results.results import Results
from ..selectors.base import Selector
from ..selectors.ranking import Ranking


class Step(NamedTuple):
    """A part of a question's work. It takes the results so far, and gives them back with its own part added."""

    name: str  # unique within the question; an interrupted run finds its finished tasks by it
    title: str  # for the progress bar
    seconds: float  # roughly, on one core
    do: Callable[[Results], Results]


class Memory:
    """The fits of slow selectors on one data set, kept so that a new cut or classifier needs no refit."""

    def __init__(self) -> None:
        self._kept: dict[Any, Any] = {}
        self._earlier: dict[Any, Any] = {}

    def recall(self, key: Any, compute: Callable[[], Any]) -> Any:
        if key not in self._kept:
            self._kept[key] = self._earlier[key] if key in self._earlier else compute()
        return self._kept[key]

    def age(self) -> None:
        """Forget what the last run that used the memory had no use for."""
        if self._kept:
            self._earlier, self._kept = self._kept, {}


@dataclass(eq=False)
class Work:
    analysis: Analysis
    study: Study
    memory: Memory = field(default_factory=Memory)
    publish: Callable[[Results], None] = lambda results: None

    def __getstate__(self) -> dict[str, Any]:
        """A cluster's workers get neither the memory nor the way back to the window."""
        return self.__dict__ | {"memory": Memory(), "publish": lambda results: None}

    @cached_property
    def selectors(self) -> list[Selector]:
        """The chosen selectors, and the baseline last."""
        return [selector.prepared(self.study.training) for selector in selectors_of(self.analysis)]

    @cached_property
    def classifiers(self) -> list[Classifier]:
        return classifiers_of(self.analysis)

    @property
    def compared(self) -> list[Selector]:
        """The selectors that were asked for. The baseline is only a reference, unless it is one of them."""
        return [selector for selector in self.selectors if selector.name in self.analysis.selectors] or self.selectors

    def unused_notices(self) -> list[str]:
        """What the analyst should be told of settings of the evaluation that have no effect."""
        protocol = self.analysis.protocol
        if protocol.test_run is not None and protocol.split != "one-run":
            return ["--test-run has no effect here: it is for --split one-run."]
        return []

    def fit_seconds(self, selector: Selector) -> float:
        return selector.seconds(self.study.training)

    def classify_seconds(self, n_voxels: int) -> float:
        return sum(classifier.seconds(len(self.study.training.rows), n_voxels) for classifier in self.classifiers)

    def rank(self, selector: Selector, training: Training, count: int) -> Ranking:
        if not selector.slow:
            return selector.rank(training, count) if count == training.n_voxels else selector.best(training, count)
        design, protocol = training.design, self.analysis.protocol
        seen = (protocol.split, protocol.seed, protocol.block_means, protocol.covariates, protocol.equal_noise)
        key = (selector.fit_key(), seen, design.conditions, design.codes.tobytes())
        return self.memory.recall(key, lambda: selector.rank(training, training.n_voxels))
