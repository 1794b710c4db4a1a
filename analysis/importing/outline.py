"""A plan's data set without its voxels, on which the design can be judged before any are read."""

import numpy as np

from ..data.dataset import Dataset
from ..preprocessing.cleaning import clean_run, nuisance_basis
from ..space.grid import Grid
from .glm import estimates, event_table
from .plan import Plan


def outline(plan: Plan) -> Dataset:
    """The samples that `load` would give. One voxel of noise stands in for the images, so the same code makes them."""
    source, kind = plan.source, plan.kind
    samples = plan.samples.drop(columns="file")
    values = np.random.default_rng(0).normal(100, 1, (len(samples), 1)).astype(np.float32)
    labels = samples["label"].to_numpy(object)
    fits = []
    for run in plan.runs:
        basis = nuisance_basis(len(run), run.tr, plan.cleaning, run.confounds)
        fits.append(clean_run(values, run.rows, basis, labels, plan.cleaning))
    if source.fits_glm:
        values, samples = estimates(plan, values)
        kind, fits = "maps", []
    return Dataset(
        source=source,
        values=values,
        samples=samples.reset_index(drop=True),
        grid=Grid(plan.images[0].geometry, np.zeros((1, 3), int)),
        kind=kind,
        tr=plan.runs[0].tr if kind == "series" else None,
        mean_image=np.zeros((1, 1, 1), np.float32),
        mni=plan.mni,
        fits=tuple(fits),
        lag=plan.lag,
        events=event_table(plan),
        model_high_pass=plan.inputs.high_pass,
    )
