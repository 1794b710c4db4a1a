"""A data set under one design, and what each fold is allowed to see of it."""

import threading
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from propcache import cached_property

from ..classifiers.base import Features, submatrix, sum_of_products
from ..core.arrays import Array
from ..core.errors import InputError
from ..core.parallel import batch_slices
from ..data.circularity import refuse_circular
from ..data.covariates import Covariates, read_covariates
from ..data.dataset import Dataset
from ..data.design import Design
from ..data.order import design_of_events, fixed_classes, refuse_time_order
from ..data.run_fit import RunFit
from ..data.shuffles import Shuffler
from ..data.splits import Fold, make_folds, refuse_erased_effect, refuse_untrainable
from ..preprocessing.averaging import block_means
from ..preprocessing.cleaning import TEMPORAL_KERNEL, clean_run, min_volumes
from ..preprocessing.covariate_removal import remove_covariates
from ..preprocessing.noise import equalise_noise, noise_ratio, with_equal_blocks
from ..preprocessing.training import Training
from .protocol import Protocol


class FoldData(NamedTuple):
    training: Training  # for the selector
    features: Features  # for the classifier, with all the voxels


def _gram(whole: Training, rows: Array) -> Array:
    """Inner products over all voxels. A cleaned series is not scaled again, so one matrix serves every fold."""
    used, values = whole.rows, whole.values
    pieces = batch_slices(whole.n_voxels, 2048 if len(used) < 1000 else 4096)  # Each piece costs an addition of n x n.
    gram = whole.shared("gram", lambda: sum_of_products(lambda part: values[used, part], pieces))
    return submatrix(gram, np.searchsorted(used, rows))


@dataclass(eq=False)
class Study:
    dataset: Dataset
    design: Design
    protocol: Protocol = field(default_factory=Protocol)
    origin: "Study | None" = None  # the study that this one relabels or is part of, whose label-blind sums it shares
    outer: Fold | None = None  # for an inner study, the fold whose training data it divides

    def __reduce__(self) -> tuple[Any, ...]:
        """A cluster's workers get none of what is cached here, which may be as large as the data."""
        return Study, (self.dataset, self.design, self.protocol, self.origin, self.outer)

    def relabelled(self, design: Design) -> "Study":
        return Study(self.dataset, design, self.protocol, self.origin or self)

    def inside(self, fold: Fold) -> "Study":
        """The training data of a fold, as a study that can itself be cross-validated."""
        protocol = self.protocol.model_copy(update={"split": "auto"})
        return Study(self.dataset, self.design.within(fold.train_mask), protocol, self.origin or self, fold)

    @property
    def block_means(self) -> str:
        return "throughout" if self.dataset.source.samples == "blocks" else self.protocol.block_means

    def refuse_unanswerable(self) -> None:
        refuse_circular(self.dataset, self.design.codes >= 0, self.dataset.derived_inputs)
        if (baseline := self.dataset.source.cleaning.baseline) in self.design.classes and self.dataset.fits:
            raise InputError(f"'{baseline}' is the baseline of cleaning, so it cannot be a class: that would leak it.")
        if self.block_means != "no" and not self.design.series:
            raise InputError("Block means are for time series, and these samples are maps.")
        refuse_erased_effect(self.design, self.dataset.labels)
        if not self.folds:
            return
        if self.design.series or self.dataset.events is None:
            refuse_time_order(self.design, timed=self.design.series)
        else:
            refuse_time_order(design_of_events(self.dataset.events, self.design.classes), timed=True)

    def with_equal_noise(self) -> "Study":
        """The study with its blocks cut to equal lengths, if they are averaged and their lengths differ by class."""
        if self.block_means == "no" or not self.protocol.equal_noise:
            return self
        return replace(self, design=with_equal_blocks(self.design))

    @cached_property
    def noise_ratio(self) -> float:
        """How much noisier one class's maps are than another's. Above 1, each fold scales the maps alike."""
        if self.origin:
            return self.origin.noise_ratio
        if self.design.series or not self.protocol.equal_noise:
            return 1.0
        return noise_ratio(self.dataset.values, self.design)

    @property
    def precautions(self) -> list[str]:
        """What the analyst should know of the design, and of what was done about it."""
        design, sentences = self.design, []
        for name in self.covariates.categorical_names if self.covariates else ():
            sentences.append(f"The values of {name} were taken as categories, and equalised in mean and variance.")
        if self.noise_ratio > 1:
            sentences.append(
                f"The maps of one class were {self.noise_ratio:.2f} times as noisy as another's, so each map was "
                "scaled to the same distance from the training maps' mean."
            )
        n_trimmed = np.isin(self.dataset.labels, design.classes).sum() - len(design.class_rows)
        if self.block_means != "no" and n_trimmed:
            sentences.append(
                f"The classes' blocks differed in length, so {n_trimmed:,} volumes were left off the ends of the "
                "longer ones, to make their means equally noisy."
            )
        if design.series and len(fixed_classes(design)):
            sentences.append("Every run had the same order, so an effect of that order would add to the accuracy.")
        return sentences

    def shuffler(self, with_rest: bool = False) -> Shuffler:
        """The shuffles of the permutation test."""
        return Shuffler.of(self.design, with_rest, self.covariates)

    @cached_property
    def covariates(self) -> Covariates | None:
        if self.origin:
            return self.origin.covariates
        names = list(self.protocol.covariates)
        return read_covariates(self.dataset.samples, names, self.design.codes >= 0) if names else None

    @cached_property
    def folds(self) -> list[Fold]:
        smoothed = self.dataset.source.cleaning.temporal_kernel and self.design.series
        kernel_width = len(TEMPORAL_KERNEL) * (self.dataset.tr or 0) if smoothed else 0
        folds = make_folds(self.design, self.protocol.split, self.protocol.seed, kernel_width, self.protocol.test_run)
        if outer := self.outer:
            folds = [
                replace(fold, train_mask=fold.train_mask & outer.train_mask, cuts_run=fold.cuts_run or outer.cuts_run)
                for fold in folds
            ]
        return [self._without_scraps(fold) if fold.cuts_run and len(self.dataset.fits) > 1 else fold for fold in folds]

    def _without_scraps(self, fold: Fold) -> Fold:
        """A run that keeps too few volumes to be cleaned from them is held out whole."""
        seen, baseline = fold.train_mask.copy(), self.dataset.source.cleaning.baseline
        for fit in self.dataset.fits:
            labels = self.dataset.labels[fit.rows][seen[fit.rows]]
            if len(labels) < min_volumes(fit.basis) or (baseline and baseline not in labels):
                seen[fit.rows] = False
        refuse_untrainable(self.design, [fold := replace(fold, train_mask=seen)])
        return fold

    @cached_property
    def samples(self) -> Training:
        """All the data, sample by sample."""
        if self.origin:
            return replace(self.origin.samples, design=self.design)
        dataset = self.dataset
        regions = dataset.regions.of(dataset.grid) if dataset.regions else None
        return Training(dataset.values, self.design, dataset.grid, regions, dataset.fits)

    @cached_property
    def training(self) -> Training:
        """All the data as selectors see it. What is made from it is descriptive, and never gives an accuracy."""
        return self.everything.training

    @cached_property
    def everything(self) -> FoldData:
        """All the data as if it were one fold's, with nothing held out."""
        return self.fold_data(Fold("All", np.ones(len(self.design.codes), bool), np.empty(0, np.intp)))

    def tested(self, fold: Fold) -> Array:
        """The row of each prediction: with block means, the first of its block."""
        if self.block_means == "no":
            return fold.test
        return fold.test[np.unique(self.design.block[fold.test], return_index=True)[1]]

    def _reclean(self, seen: Array, values: Array) -> tuple[RunFit, ...]:
        """Fill `values` with the data, with every run that is cut cleaned again, from its training volumes alone."""
        dataset = self.dataset
        fits, cleaning = list(dataset.fits), dataset.source.cleaning
        for index, fit in enumerate(fits):
            if seen[fit.rows].any() and not seen[fit.rows].all():
                earlier = dataset.values, fit
                fits[index] = clean_run(values, fit.rows, fit.basis, dataset.labels, cleaning, seen, earlier)
            else:
                values[fit.rows] = dataset.values[fit.rows]
        return tuple(fits)

    def _own_copy(self, training: Training, fold: Fold, spares: dict[int, Array]) -> Training:
        """A fold that cleans, adjusts or scales needs the data anew, as its training samples alone make it."""
        recleaned = fold.cuts_run and self.dataset.fits
        if not recleaned and self.covariates is None and self.noise_ratio == 1:
            return training
        if (values := spares.get(threading.get_ident())) is None:
            values = spares[threading.get_ident()] = np.empty_like(training.values)
        latest, fits = training.values, training.fits
        if recleaned:
            latest, fits = values, self._reclean(fold.train_mask, values)
        if self.covariates is not None:
            remove_covariates(latest, self.covariates, np.flatnonzero(training.design.codes >= 0), values)
            latest = values
        if self.noise_ratio > 1:
            equalise_noise(latest, training.rows, training.y, self.design.class_rows, values)
        return replace(training, values=values, fits=fits, whole=None)

    def fold_data(
        self, fold: Fold, siblings: tuple[Array, int] | None = None, spares: dict[int, Array] | None = None
    ) -> FoldData:
        """Folds that are given the same `spares` overwrite the data of the last one on their thread."""
        design, training = self.design, self.samples
        if len(fold.test):
            training = training.within(fold.train_mask, siblings)
        training = self._own_copy(training, fold, {} if spares is None else spares)
        if self.block_means != "no":
            return self._block_data(fold, training)
        features = Features(training.values, training.rows, fold.test, training.y, design.n_classes)
        features.standardise, features.known_moments = not design.series, lambda: training.class_moments
        if design.series and training.values is self.dataset.values:
            features.known_gram = partial(
                _gram, (self.origin or self).samples, np.concatenate([training.rows, fold.test])
            )
        return FoldData(training, features)

    def _block_data(self, fold: Fold, volumes: Training) -> FoldData:
        used = fold.train_mask.copy()
        used[fold.test] = True
        if volumes.values is self.dataset.values:
            whole = (self.origin or self).samples
            means = whole.shared("blocks", whole.of_blocks).values
        else:
            means = block_means(volumes.values, self.design.within(used))
        blocks, test = volumes.of_blocks(means), self.design.block[self.tested(fold)]
        features = Features(means, blocks.rows, test, blocks.y, self.design.n_classes)
        return FoldData(blocks if self.block_means == "throughout" else volumes, features)
