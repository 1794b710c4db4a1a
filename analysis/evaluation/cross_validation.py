"""The one loop that gives every accuracy: choose voxels and train inside a fold, then predict what it held out."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ..classifiers.base import Classifier, Features, Prediction
from ..core import progress
from ..core.arrays import Array, Table
from ..core.tasks import Tasks
from ..data.splits import Fold
from ..preprocessing.training import Training
from ..selectors.base import Selector
from ..selectors.ranking import Ranking
from .study import Study


class Cut(NamedTuple):
    """Names one choice of voxels."""

    selector: str
    k: int | None  # None if the selector cuts by a rule of its own
    variant: tuple[tuple[str, Any], ...] = ()  # the settings of one of the selector's further cuts


class Choice(NamedTuple):
    cut: Cut
    voxels: Array
    groups: Array | None = None


Chooser = Callable[[Training], Iterable[Choice]]
Ranker = Callable[[Selector, Training, int], Ranking]


class Outcome(NamedTuple):
    """One choice of voxels with one classifier, over all the folds."""

    predicted: Array
    scores: Array
    voxels: list[Array]  # for each fold; empty for the whole brain, and for variants, of which there are hundreds
    sizes: list[int]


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
        folds, tested = study.folds, [study.tested(fold) for fold in study.folds]
        row, number = np.concatenate(tested), np.repeat(np.arange(len(folds)), list(map(len, tested)))
        names = tuple(fold.name for fold in folds)
        return cls(names, number, row, study.design.truth[row], np.array([fold.train_mask for fold in folds]))

    def table(self, samples: Table) -> Table:
        rows = samples.iloc[self.row][["subject", "run", "image", "volume", "label"]].reset_index(drop=True)
        return rows.assign(fold=np.array(self.fold_names)[self.fold])


def fit_afresh(selector: Selector, training: Training, count: int) -> Ranking:
    return selector.best(training, count)


def fits_for(selector: Selector, counts: Sequence[int]) -> list[tuple[Selector, Sequence[int]]]:
    """The fits that these counts need, each with the counts that it serves."""
    return [(replace(selector, k=k), [k]) for k in counts] if selector.searches_k else [(selector, counts)]


def top_voxels(
    selectors: Sequence[Selector], counts: Sequence[int], rank: Ranker = fit_afresh, variants: bool = False
) -> Chooser:
    """Each selector's best voxels at each count."""
    fits = [fit for selector in selectors for fit in fits_for(selector, counts)]

    def choose(training: Training) -> Iterator[Choice]:
        for selector, served in fits:
            with progress.part(1 / len(fits)):
                ranking = rank(selector, training, training.n_voxels if selector.has_own_cut else max(served))
            groups = selector.groups(training)
            sizes = {None: selector.own_count(ranking)} if selector.has_own_cut else {k: k for k in served}
            for k, size in sizes.items():
                voxels = ranking.order[:size]
                yield Choice(Cut(selector.name, k), voxels, None if groups is None else groups[voxels])
            for settings, voxels in selector.variants(ranking) if variants else ():
                yield Choice(Cut(selector.name, None, tuple(settings.items())), voxels)

    return choose


def seen_by(folds: Sequence[Fold]) -> Array:
    """What each fold sees, and in a last row everything: the voxel-wise permutation test shares the folds' pass."""
    return np.array([*(fold.train_mask for fold in folds), np.ones_like(folds[0].train_mask)])


def predict(classifier: Classifier, features: Features) -> Prediction:
    if features.n_features:
        return classifier.predict(features)
    if classifier.continuous:
        return Prediction.of_numbers(np.full(len(features.test), features.y.mean()))
    # With no voxel there is nothing to go on. Always giving one answer scores chance.
    return Prediction.highest(np.zeros((len(features.test), features.n_classes)))


def cross_validate(
    study: Study,
    choose: Chooser,
    classifiers: Sequence[Classifier],
    noun: str | None = "fold",
    folds: Sequence[Fold] = (),
) -> dict[tuple[Cut, int], Outcome]:
    """Outcomes by the cut and the classifier's place in `classifiers`."""

    folds = folds or study.folds
    seen, spares = seen_by(folds), dict[int, Array]()  # New memory is slower to come by than to fill.

    def one_fold(place: int) -> dict[tuple[Cut, int], tuple[Prediction, Array, int]]:
        training, everything = study.fold_data(folds[place], (seen, place), spares)
        found = {}
        for cut, voxels, groups in choose(training):
            features = everything.of_voxels(voxels, groups)
            kept = voxels[: 0 if cut.variant or len(voxels) == training.n_voxels else None].copy()
            for index, classifier in enumerate(classifiers):
                progress.checkpoint()
                found[cut, index] = (predict(classifier, features), kept, len(voxels))
        return found

    by_fold = Tasks("folds", one_fold, study.dataset.values).map(range(len(folds)), noun)
    outcomes = {}
    for key in by_fold[0]:
        predictions, voxels, sizes = zip(*(fold[key] for fold in by_fold), strict=True)
        labels, scores = (np.concatenate(part) for part in zip(*predictions, strict=True))
        outcomes[key] = Outcome(labels, scores, list(voxels), list(sizes))
    return outcomes


def held_out_truth(study: Study) -> Array:
    return study.design.truth[np.concatenate([study.tested(fold) for fold in study.folds])]
