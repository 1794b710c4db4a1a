"""The one loop that gives every accuracy: choose voxels and train inside a fold, then predict what it held out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ..classifiers.base import Classifier, Features, Prediction
from ..core.arrays import Array, Table
from ..core.parallel import spread
from ..data.splits import Fold
from ..data.training import Training
from ..selectors.base import Selector
from .study import Study

Key = tuple[Any, ...]
# From training data to any number of named choices of voxels.
Chooser = Callable[[Training], Mapping[Key, Array]]


class Outcome(NamedTuple):
    """One choice of voxels with one classifier, over all the folds."""

    predicted: Array
    scores: Array
    voxels: list[Array]  # for each fold


@dataclass(frozen=True, eq=False)
class HeldOut:
    """What was predicted, in the order of every `Outcome`."""

    fold_names: tuple[str, ...]
    fold: Array
    row: Array
    truth: Array
    seen: Array  # folds x samples: what each fold learnt from

    @classmethod
    def of(cls, study: Study) -> "HeldOut":
        folds = study.folds
        row = np.concatenate([fold.test for fold in folds])
        number = np.repeat(np.arange(len(folds)), [len(fold.test) for fold in folds])
        names = tuple(fold.name for fold in folds)
        return cls(names, number, row, study.design.codes[row], np.array([fold.seen for fold in folds]))

    def table(self, samples: Table) -> Table:
        rows = samples.iloc[self.row][["subject", "run", "image", "volume", "label"]].reset_index(drop=True)
        return rows.assign(fold=np.array(self.fold_names)[self.fold])


def top_voxels(selectors: Sequence[Selector], counts: Sequence[int]) -> Chooser:
    """Each selector's best voxels at each count, keyed by (name, count). A cut of its own has the count None."""

    def choose(training: Training) -> dict[Key, Array]:
        chosen: dict[Key, Array] = {}
        for selector in selectors:
            if selector.has_own_cut:
                chosen[selector.name, None] = selector.passing(training)
            else:
                order = selector.rank(training, max(counts)).order
                chosen |= {(selector.name, count): order[:count] for count in counts}
        return chosen

    return choose


def _predict(classifier: Classifier, features: Features) -> Prediction:
    if features.n_features:
        return classifier.predict(features)
    # With no voxel there is nothing to go on. Always giving one answer scores chance.
    n_test = len(features.test)
    return Prediction(np.zeros(n_test, np.intp), np.zeros((n_test, features.n_classes)))


def cross_validate(
    study: Study, choose: Chooser, classifiers: Sequence[Classifier], noun: str | None = "fold"
) -> dict[tuple[Key, str], Outcome]:
    """Outcomes by (the choice's key, the classifier's name)."""

    def one_fold(fold: Fold) -> dict[tuple[Key, str], tuple[Prediction, Array]]:
        training, everything = study.fold_data(fold)
        found = {}
        for key, voxels in choose(training).items():
            features = everything
            if len(voxels) < training.n_voxels:
                features = replace(everything, voxels=np.sort(voxels), known_gram=None)
            for classifier in classifiers:
                found[key, classifier.name] = (_predict(classifier, features), voxels)
        return found

    folds = spread(one_fold, study.folds, noun)
    return {
        key: Outcome(
            np.concatenate([fold[key][0].labels for fold in folds]),
            np.concatenate([fold[key][0].scores for fold in folds]),
            [fold[key][1] for fold in folds],
        )
        for key in folds[0]
    }
