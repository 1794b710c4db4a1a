"""What an analysis found."""

from dataclasses import dataclass, field, replace
from functools import cached_property

from ..core.arrays import Array
from ..data.dataset import Dataset
from ..data.design import Design
from ..evaluation.cross_validation import HeldOut
from ..selectors.ranking import Ranking
from .description import BASELINE, Analysis


@dataclass(frozen=True, eq=False)
class Selection:
    """One selector's ranking on all the data. It is descriptive: no accuracy comes from it."""

    selector: str
    ranking: Ranking
    own_count: int | None = None  # set if the selector cuts by a rule of its own

    def count(self, k: int) -> int:
        return min(k, len(self.ranking.order)) if self.own_count is None else self.own_count

    def voxels(self, k: int) -> Array:
        return self.ranking.order[: self.count(k)]


@dataclass(frozen=True, eq=False)
class Evaluation:
    """One selector, count and classifier, cross-validated. Arrays follow `Results.held_out`."""

    selector: str
    k: int
    classifier: str
    balanced_accuracy: float
    predicted: Array
    scores: Array
    p_value: float | None = None


@dataclass(frozen=True, eq=False)
class Results:
    analysis: Analysis
    dataset: Dataset
    design: Design
    held_out: HeldOut
    notices: tuple[str, ...] = ()
    selections: dict[str, Selection] = field(default_factory=dict)
    evaluations: tuple[Evaluation, ...] = ()
    complete: bool = False

    @property
    def chance(self) -> float:
        return 1 / self.design.n_classes

    @cached_property
    def shown(self) -> dict[str, Selection]:
        """The selections that have a map: all but the baseline."""
        return {name: selection for name, selection in self.selections.items() if name != BASELINE}

    def on(self, dataset: Dataset) -> "Results":
        """The same results, on the same voxels under another atlas."""
        notices = (*dataset.notices, *(notice for notice in self.notices if notice not in self.dataset.notices))
        return replace(self, dataset=dataset, analysis=self.analysis.but(data=dataset.source), notices=notices)

    def cuts(self) -> list[tuple[Selection, int]]:
        """Every selection with each count that was asked of it."""
        return [
            (selection, count)
            for selection in self.selections.values()
            for count in dict.fromkeys(selection.count(k) for k in self.analysis.k)
        ]

    def evaluation(self, selector: str, k: int | None = None, classifier: str | None = None) -> Evaluation:
        """The first evaluation that matches."""
        for found in self.evaluations:
            if found.selector == selector and k in (None, found.k) and classifier in (None, found.classifier):
                return found
        raise KeyError((selector, k, classifier))
