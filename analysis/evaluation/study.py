"""A data set under one design, and what each fold is allowed to see of it."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..classifiers.base import Features, sum_of_products
from ..core.arrays import Array
from ..core.errors import InputError
from ..core.parallel import spans
from ..data.averaging import block_means
from ..data.cleaning import TEMPORAL_KERNEL, RunFit, clean_run
from ..data.dataset import Dataset
from ..data.design import Design
from ..data.splits import Fold, make_folds, refuse_erased_effect, refuse_time_order, split_unit
from ..data.training import Training
from .protocol import Protocol


class FoldData(NamedTuple):
    training: Training  # for the selector
    features: Features  # for the classifier, with all the voxels


@dataclass(eq=False)
class Study:
    dataset: Dataset
    design: Design
    protocol: Protocol = field(default_factory=Protocol)

    @property
    def block_means(self) -> str:
        return "throughout" if self.dataset.source.samples == "blocks" else self.protocol.block_means

    def refuse_unanswerable(self) -> None:
        if (baseline := self.dataset.source.cleaning.baseline) in self.design.classes and self.dataset.fits:
            raise InputError(f"'{baseline}' is the baseline of cleaning, so it cannot be a class: that would leak it.")
        if self.block_means != "no" and not self.design.series:
            raise InputError("Block means are for time series, and these samples are maps.")
        refuse_erased_effect(self.design, self.dataset.labels)
        if self.folds and split_unit(self.design) == "block":
            refuse_time_order(self.design)

    @cached_property
    def folds(self) -> list[Fold]:
        smoothed = self.dataset.source.cleaning.temporal_kernel and self.design.series
        kernel_width = len(TEMPORAL_KERNEL) * (self.dataset.tr or 0) if smoothed else 0
        return make_folds(self.design, self.protocol.split, self.protocol.seed, kernel_width, self.protocol.test_run)

    @cached_property
    def samples(self) -> Training:
        """All the data, sample by sample."""
        dataset = self.dataset
        regions = dataset.regions.of(dataset.grid) if dataset.regions else None
        return Training(dataset.values, self.design, dataset.grid, regions, dataset.fits)

    @cached_property
    def training(self) -> Training:
        """All the data as selectors see it. What is made from it is descriptive, and never gives an accuracy."""
        return self._blocks if self.block_means == "throughout" else self.samples

    @property
    def _blocks(self) -> Training:
        return self.samples.shared("blocks", self.samples.of_blocks)

    def tested(self, fold: Fold) -> Array:
        """The row of each prediction: with block means, the first of its block."""
        if self.block_means == "no":
            return fold.test
        return fold.test[np.unique(self.design.block[fold.test], return_index=True)[1]]

    def _recleaned(self, seen: Array) -> tuple[Array, tuple[RunFit, ...]]:
        """The data with every run that is cut cleaned again, from its training volumes alone."""
        dataset = self.dataset
        values, fits = dataset.values.copy(), list(dataset.fits)
        for index, fit in enumerate(fits):
            if seen[fit.rows].any() and not seen[fit.rows].all():
                run = values[fit.rows]
                for voxels in spans(values.shape[1], 2048):
                    run[:, voxels] = fit.in_units(run[:, voxels], voxels, "raw")
                fits[index] = clean_run(values, fit.rows, fit.basis, dataset.labels, dataset.source.cleaning, seen)
        return values, tuple(fits)

    def _gram(self, rows: Array) -> Array:
        """Inner products over all voxels. A cleaned series is not scaled again, so one matrix serves every fold."""
        used, values = self.design.class_rows, self.dataset.values
        pieces = spans(values.shape[1], 2048)
        whole = self.samples.shared("gram", lambda: sum_of_products(lambda part: values[used, part], pieces))
        places = np.searchsorted(used, rows)
        return whole[places][:, places]

    def fold_data(self, fold: Fold) -> FoldData:
        design, training = self.design, self.samples.within(fold.seen)
        if fold.cuts_run:
            values, fits = self._recleaned(fold.seen)
            training = replace(training, values=values, fits=fits, whole=None)
        if self.block_means != "no":
            return self._block_data(fold, training)
        features = Features(training.values, training.rows, fold.test, training.y, design.n_classes)
        features.standardise = not design.series
        if design.series and not fold.cuts_run:
            features.known_gram = lambda: self._gram(np.concatenate([training.rows, fold.test]))
        return FoldData(training, features)

    def _block_data(self, fold: Fold, volumes: Training) -> FoldData:
        used = fold.seen.copy()
        used[fold.test] = True
        means = block_means(volumes.values, self.design.within(used)) if fold.cuts_run else self._blocks.values
        blocks, test = volumes.of_blocks(means), self.design.block[self.tested(fold)]
        features = Features(means, blocks.rows, test, blocks.y, self.design.n_classes)
        return FoldData(blocks if self.block_means == "throughout" else volumes, features)
