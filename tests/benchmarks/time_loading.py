"""Loading, and the memory of whole analyses."""

import subprocess
import sys
import warnings

import numpy as np
from nilearn.maskers import NiftiMasker
from studies import runs_on_disk
from timing import Row, case, timed

from voxelsieve.analysis.files.images import ImageFile
from voxelsieve.analysis.run import open_data

_MEASURE = """
import resource, sys, time
from voxelsieve.analysis import run
from voxelsieve.analysis.results.description import Analysis
analysis = Analysis.model_validate_json(sys.argv[1])
times = [time.perf_counter()]
dataset = run.open_data(analysis.data)
times.append(time.perf_counter())
ranked = []
run.run(analysis, dataset, lambda part: part.evaluations or ranked.append(time.perf_counter()))
peak = int(next(line for line in open("/proc/self/status") if line.startswith("VmHWM")).split()[1]) * 1024
print(times[1] - times[0], ranked[-1] - times[1], time.perf_counter() - ranked[-1], peak, dataset.values.nbytes)
"""


@case
def loading():
    source = runs_on_disk(1, 300, (80, 96, 72), 140_000)
    floor, _ = timed(lambda: sum(1 for _ in ImageFile(source.images[0]).blocks()), 0)
    for fwhm in (None, 6):
        ours, dataset = timed(lambda: open_data(source.but(smoothing=fwhm)))
        masker = NiftiMasker(
            source.mask, detrend=True, standardize="zscore_sample", smoothing_fwhm=fwhm, dtype="float32"
        )
        with warnings.catch_warnings(action="ignore"):
            peer, expected = timed(lambda: masker.fit_transform(source.images[0]), 0)
        order = np.lexsort(dataset.grid.ijk.T[::-1])
        assert np.corrcoef(dataset.values[:, order[::50]].ravel(), expected[:, ::50].ravel())[0, 1] > 0.99
        work = f"Load, {'smooth, ' * bool(fwhm)}detrend and z-score a gzipped run of 300 volumes"
        yield Row(work, ours, "`NiftiMasker`", peer, "2" if fwhm else "4", floor)


@case
def memory():
    """Needs Linux, and 8 GB of disk."""
    from voxelsieve.analysis.results.description import Analysis

    sizes = [(10, 150, (50, 60, 50), 60_000), (10, 150, (105, 125, 105), 600_000), (100, 150, (50, 60, 50), 60_000)]
    for size in sizes:
        source = runs_on_disk(*size, suffix=".nii")
        analysis = Analysis(
            data=source, selectors=["activity", "three-way", "anova"], classifiers=["svm" if size[0] < 100 else "gnb"]
        )
        output = subprocess.check_output([sys.executable, "-c", _MEASURE, analysis.model_dump_json()], text=True)
        load, rank, folds, peak, matrix = map(float, output.split())
        name = f"{size[0] * size[1]:,} × {size[3]:,}"
        yield Row(f"{name}: load", load)
        yield Row(f"{name}: rank with three selectors", rank)
        yield Row(
            f"{name}: cross-validate ({analysis.classifiers[0]}); peak of all {peak / 1e6:,.0f} MB",
            folds,
            target=f"{1.5 * matrix / 1e6 + 500:,.0f} MB",
        )
