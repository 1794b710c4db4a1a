"""Each condition's mean and variance at every voxel: computed once, and shared by selectors and folds."""

from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array
from ..core.parallel import batch_slices, kernel, parallel_map

_TILE = 4096  # voxels whose running sums stay in the cache


@dataclass(frozen=True, eq=False)
class Moments:
    """Each condition's number of samples, and its mean and variance at every voxel."""

    count: Array  # conditions
    mean: Array  # conditions x voxels, float64
    variance: Array  # the sample variance; 0 for a single sample
    any_constant: bool  # whether some variance is 0, or not finite

    def of(self, conditions: slice) -> "Moments":
        """The moments of some of the conditions."""
        return Moments(self.count[conditions], self.mean[conditions], self.variance[conditions], self.any_constant)


@kernel
def _row(values: Array, rows: Array, position: int, low: int, origin: Array) -> Array:
    """Past the last row it gives the origin, which adds nothing."""
    if position < len(rows):
        return values[rows[position], low : low + len(origin)]
    return origin


@kernel
def add_rows(values: Array, rows: Array, low: int, origin: Array, total: Array, squares: Array) -> None:
    """Add up differences from `origin`. Eight rows at a time keep the memory busy, and the sums are stored less."""
    for r in range(0, len(rows), 8):
        a, b = _row(values, rows, r, low, origin), _row(values, rows, r + 1, low, origin)
        c, d = _row(values, rows, r + 2, low, origin), _row(values, rows, r + 3, low, origin)
        e, f = _row(values, rows, r + 4, low, origin), _row(values, rows, r + 5, low, origin)
        g, h = _row(values, rows, r + 6, low, origin), _row(values, rows, r + 7, low, origin)
        for v in range(len(origin)):
            o = np.float64(origin[v])
            da, db, dc, dd = a[v] - o, b[v] - o, c[v] - o, d[v] - o
            de, df, dg, dh = e[v] - o, f[v] - o, g[v] - o, h[v] - o
            total[v] += da + db + dc + dd + de + df + dg + dh
            squares[v] += da * da + db * db + dc * dc + dd * dd + de * de + df * df + dg * dg + dh * dh


@kernel
def _fill_moments(
    values: Array,
    rows: Array,
    origin_row: int,
    count_before: int,
    mean_before: Array,
    variance_before: Array,
    mean: Array,
    variance: Array,
    start: int,
) -> int:
    """One condition's moments: of `rows`, or, if `count_before` > 0, of a larger set with `rows` taken away.

    Sums are taken about `origin_row`, one of the resulting rows, so a large baseline costs no precision.
    The arrays cover the voxels from `start` on. Returns how many variances are 0 or not finite.
    """
    count, sign = len(rows), 1.0
    if count_before:
        count, sign = count_before - len(rows), -1.0
    per_sample, per_dof = 1.0 / count, 1.0 / max(count - 1, 1)
    n_constant = 0
    total_tile, squares_tile = np.empty(_TILE), np.empty(_TILE)
    for low in range(0, len(mean), _TILE):
        high = min(low + _TILE, len(mean))
        origin = values[origin_row, start + low : start + high]
        total, squares = total_tile[: high - low], squares_tile[: high - low]
        total[:] = 0.0
        squares[:] = 0.0
        add_rows(values, rows, start + low, origin, total, squares)
        old_mean, old_variance = mean_before[low:high], variance_before[low:high]
        new_mean, new_variance = mean[low:high], variance[low:high]
        for v in range(high - low):
            shift, old_squares = 0.0, 0.0
            if count_before:
                shift = old_mean[v] - origin[v]
                old_squares = old_variance[v] * (count_before - 1) + count_before * shift * shift
            offset = (count_before * shift + sign * total[v]) * per_sample
            scatter = old_squares + sign * squares[v] - count * offset * offset
            varies = not scatter <= 1e-12 * old_squares  # less is the subtraction's rounding; NaN stays NaN
            new_mean[v] = origin[v] + (offset if varies else 0.0)
            new_variance[v] = scatter * per_dof if varies else 0.0
            n_constant += not (varies & (scatter < np.inf))
    return n_constant


def moments(values: Array, codes: Array, n_conditions: int, whole: tuple[Moments, Array] | None = None) -> Moments:
    """The moments of the rows with each code.

    `whole` gives the moments and codes of a superset. A fold then costs a pass over its held-out rows only.
    """
    count = np.zeros(n_conditions, np.int64)
    mean = np.empty((n_conditions, values.shape[1]))
    variance = np.empty_like(mean)
    jobs = []
    for code in range(n_conditions):
        kept = codes == code
        rows = np.flatnonzero(kept)
        count[code] = len(rows)
        if not len(rows):
            mean[code] = variance[code] = np.nan
        elif whole and whole[0].count[code] < 2 * len(rows):  # Fewer rows to take away than to add up.
            before, codes_before = whole
            removed = np.flatnonzero((codes_before == code) & ~kept)
            jobs.append((code, removed, rows[0], before.count[code], before.mean[code], before.variance[code]))
        else:
            jobs.append((code, rows, rows[0], 0, np.empty(0), np.empty(0)))

    def fill(voxels: slice) -> int:
        n_constant = 0
        for code, rows, origin_row, old_count, old_mean, old_variance in jobs:
            old = old_count, old_mean[voxels], old_variance[voxels]
            new = mean[code, voxels], variance[code, voxels]
            n_constant += _fill_moments(values, rows, origin_row, *old, *new, voxels.start)
        return n_constant

    # With few rows a tile is too little work to be worth a thread.
    n_rows = sum(len(job[1]) for job in jobs)
    tiles_per_batch = max(1, 1000 // (n_rows + 8 * len(jobs) + 1))
    n_constant = parallel_map(fill, batch_slices(values.shape[1], _TILE * tiles_per_batch))
    return Moments(count, mean, variance, any(n_constant))
