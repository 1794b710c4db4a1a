"""Real data has a truth too: do the voxels that were chosen from some subjects or runs replicate in the others?"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage, stats

from voxelsieve.analysis.data.design import UNUSED
from voxelsieve.analysis.preprocessing.training import Training


@dataclass
class Split:
    """What a selector is given, how many voxels it chooses, and which voxels pass a test on the rest of the data."""

    training: Training
    k: int
    replicates: np.ndarray

    def share(self, order):
        return self.replicates[order[: self.k]].mean()


def paired_differences(training):
    """Subjects x voxels: the first class less the second."""
    design = training.design
    first, second = (np.flatnonzero(design.codes == code) for code in (0, 1))
    first, second = first[np.argsort(design.subject[first])], second[np.argsort(design.subject[second])]
    return training.values[first] - training.values[second]


def paired_t(training):
    differences = paired_differences(training)
    return differences.mean(axis=0) / differences.std(axis=0, ddof=1) * np.sqrt(len(differences))


def block_test(training):
    """A one-way ANOVA of the blocks' means."""
    blocks = training.of_blocks()
    return stats.f_oneway(*(blocks.values[blocks.design.codes == code] for code in range(blocks.design.n_classes)))


def smoothed_map(training, sigma):
    """The rival that an analyst would try first: the t map, or for more classes the F map, blurred."""
    if not training.design.series:
        statistic = paired_t(training)
    else:
        statistic = block_test(training).statistic
        if training.design.n_classes == 2:
            statistic = np.sqrt(statistic) * np.sign(np.subtract(*training.class_moments.mean))
    return np.abs(training.grid.values(ndimage.gaussian_filter(training.grid.volume(statistic), sigma)))


def of_classes(training, classes):
    """The same data with some of its classes, in sorted order, and rest."""
    design = training.design
    codes = np.full(len(design.codes), UNUSED)
    for code, name in enumerate([*classes, design.rest]):
        codes[design.codes == design.conditions.index(name)] = code
    return Training(training.values, replace(design, classes=tuple(classes), codes=codes), training.grid)


def across_subjects(training, seed, n_subjects=15, k=500):
    """A voxel replicates if its paired |t| in the other subjects passes 3.29."""
    subject = training.design.subject
    train_mask = np.isin(subject, np.random.default_rng(seed).permutation(subject.max() + 1)[:n_subjects])
    return Split(training.within(train_mask), k, np.abs(paired_t(training.within(~train_mask))) > 3.29)


def across_runs(training, runs, k):
    """A voxel replicates if the other runs' block means differ by class at p < 0.01."""
    train_mask = np.isin(training.design.run, runs)
    return Split(training.within(train_mask), k, block_test(training.within(~train_mask)).pvalue < 0.01)


def planted_in_real_noise(training, seed, radius, effect, share=0.02):
    """Two classes whose labels are shuffled, with balls of `effect` standard errors added. Also returns the truth."""
    rng, design, grid = np.random.default_rng(seed), training.design, training.grid
    codes, rows = design.codes.copy(), design.class_rows
    values = training.values.copy()
    values[rows] -= (training.class_moments.mean - training.class_moments.mean.mean(axis=0))[codes[rows]]
    unit = design.run if design.series else design.subject
    for number in np.unique(unit[rows]):
        own = rows[unit[rows] == number]
        _, first, block = np.unique(design.block[own], return_index=True, return_inverse=True)
        codes[own] = rng.permutation(codes[own[first]])[block]
    null = Training(values, replace(design, codes=codes), grid)
    statistic = np.sqrt(block_test(null).statistic) if design.series else paired_t(null)
    standard_error = np.abs(np.subtract(*null.class_moments.mean) / statistic)

    sign = np.zeros(grid.n_voxels)
    while effect and np.mean(sign != 0) < share:
        sign[np.linalg.norm(grid.ijk - rng.choice(grid.ijk), axis=1) <= radius] = rng.choice([-1, 1])
    values[rows] += np.outer(codes[rows] - 0.5, effect * standard_error * sign)
    return Training(values, null.design, grid), sign != 0
