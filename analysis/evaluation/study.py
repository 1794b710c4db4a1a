"""A data set under one design, and what each fold is allowed to see of it."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..classifiers.base import Features, sum_of_products
from ..core.arrays import Array
from ..core.errors import InputError
from ..core.parallel import spans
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

    def refuse_unanswerable(self) -> None:
        if (baseline := self.dataset.source.cleaning.baseline) in self.design.classes and self.dataset.fits:
            raise InputError(f"'{baseline}' is the baseline of cleaning, so it cannot be a class: that would leak it.")
        refuse_erased_effect(self.design, self.dataset.labels)
        if self.folds and split_unit(self.design) == "block":
            refuse_time_order(self.design)

    @cached_property
    def folds(self) -> list[Fold]:
        smoothed = self.dataset.source.cleaning.temporal_kernel and self.design.series
        kernel_width = len(TEMPORAL_KERNEL) * (self.dataset.tr or 0) if smoothed else 0
        return make_folds(self.design, self.protocol.split, self.protocol.seed, kernel_width)

    @cached_property
    def training(self) -> Training:
        """All the data. What is made from it is descriptive, and never gives an accuracy."""
        dataset = self.dataset
        regions = dataset.regions.of(dataset.grid) if dataset.regions else None
        return Training(dataset.values, self.design, dataset.grid, regions, dataset.fits)

    def _recleaned(self, seen: Array) -> tuple[Array, tuple[RunFit, ...]]:
        """The data with every run that is cut cleaned again, from its training volumes alone."""
        values, fits = self.dataset.values.copy(), list(self.dataset.fits)
        for index, fit in enumerate(fits):
            if seen[fit.rows].any() and not seen[fit.rows].all():
                run = values[fit.rows]
                for voxels in spans(values.shape[1], 2048):
                    run[:, voxels] = fit.in_units(run[:, voxels], voxels, "raw")
                fits[index] = clean_run(
                    values, fit.rows, fit.basis, self.dataset.labels, self.dataset.source.cleaning, seen
                )
        return values, tuple(fits)

    def _gram(self, rows: Array) -> Array:
        """Inner products over all voxels. A cleaned series is not scaled again, so one matrix serves every fold."""
        used, values = self.design.class_rows, self.dataset.values
        pieces = spans(values.shape[1], 2048)
        whole = self.training.shared("gram", lambda: sum_of_products(lambda part: values[used, part], pieces))
        places = np.searchsorted(used, rows)
        return whole[places][:, places]

    def fold_data(self, fold: Fold) -> FoldData:
        training = self.training.within(fold.seen)
        if fold.cuts_run:
            values, fits = self._recleaned(fold.seen)
            training = replace(training, values=values, fits=fits, whole=None)
        series = self.design.series
        features = Features(
            training.values, training.rows, fold.test, training.y, self.design.n_classes, None, not series
        )
        if series and not fold.cuts_run:
            features.known_gram = lambda: self._gram(np.concatenate([training.rows, fold.test]))
        return FoldData(training, features)
