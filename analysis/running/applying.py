"""Training on one data set and predicting another."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..core.errors import InputError
from ..data.circularity import dataset_provenance, image_checksums, refuse_circular, shared_samples
from ..data.dataset import Dataset
from ..data.derived import provenance_of_files
from ..data.design import make_design
from ..data.source import Source
from ..data.splits import Fold
from ..evaluation import metrics
from ..evaluation.cross_validation import Choice, Cut, cross_validate
from ..evaluation.study import Study
from ..importing.load import load
from ..importing.plan import make_plan
from ..results.methods import classifiers_of, selector_of
from ..results.results import Results
from ..space.fingerprints import matrix_fingerprints, recognised
from ..space.grid import Grid, Resampler

_PREPARED_ALIKE = ("cleaning", "smoothing", "samples", "t_baseline", "continuous")


@dataclass
class Applied:
    predictions: pd.DataFrame
    scores: pd.DataFrame  # empty if the new images have no labels
    notices: list[str]
    inputs: list[str]  # the new data's files


def _open_alike(trained: Dataset, source: Source) -> Dataset:
    """The new images, prepared as the training images were."""
    source = source.replace(**{name: getattr(trained.source, name) for name in _PREPARED_ALIKE})
    if not source.labelled:
        source = source.replace(kind=source.kind or trained.kind, continuous=False)
    plan = make_plan(source, will_split=False)
    plan.viewing = False
    new = load(plan)
    if new.kind != trained.kind:
        raise InputError(f"The analysis was trained on {trained.kind}, and the new images are {new.kind}.")
    return new


def _trained_on(new: Dataset, shared: str) -> InputError:
    return InputError(
        f"{new.source.origin or new.samples['image'].iloc[0]}: the analysis was trained on {shared}, "
        "so it cannot be tested on them. A copy in another file holds the same values. Give only new images."
    )


def _refuse_seen(results: Results, new: Dataset) -> None:
    """Refuse new samples that went into the classifier, or into a mask or atlas of either data set."""
    trained, tested = results.dataset, np.ones(len(new.samples), bool)
    if new.source.labelled:
        tested = np.isin(new.labels, results.design.classes)
    training = dataset_provenance(trained, results.design.codes >= 0)
    if trained.fingerprints is None and trained.checksums:  # Version 0.2.0 saved no fingerprints.
        training = provenance_of_files(image_checksums(trained))
    if shared := shared_samples(new, tested, training):
        raise _trained_on(new, shared)
    refuse_circular(new, tested, trained.derived_inputs + new.derived_inputs)


def _joined(trained: Dataset, new: Dataset, voxels: Array, columns: Array) -> Dataset:
    """Both data sets as one, at the voxels that they share."""
    own = voxels if trained.saved_voxels is None else np.searchsorted(trained.saved_voxels, voxels)
    values = np.vstack([trained.values[:, own], new.values[:, columns]])
    parts = [
        each.samples.assign(subject=prefix + each.samples["subject"]) for prefix, each in (("", trained), ("new ", new))
    ]
    grid, samples = Grid(trained.grid.geometry, trained.grid.ijk[voxels]), pd.concat(parts, ignore_index=True)
    return replace(trained, values=values, samples=samples, grid=grid, fits=(), saved_voxels=None)


def apply(results: Results, source: Source) -> Applied:
    """Train each classifier on all of the analysis's data, at the voxels selected there, and predict new images."""
    results.require_one_subject()
    trained, design, analysis = results.dataset, results.design, results.analysis
    cuts = [(found, k) for found, k in results.cuts() if found in results.shown.values()]
    if not cuts:
        raise InputError("These results hold no selection to apply.")
    new = _open_alike(trained, source)
    _refuse_seen(results, new)
    notices = list(new.notices)
    wanted = np.unique(np.concatenate([found.voxels(k) for found, k in cuts]))
    sampler = Resampler(Grid(trained.grid.geometry, trained.grid.ijk[wanted]), new.grid.geometry)
    columns = sampler.nearest(np.asarray(new.grid.image(np.arange(1, new.n_voxels + 1, dtype=np.int32)).dataobj)) - 1
    if (columns >= 0).mean() < 0.5:
        raise InputError("The new images lack most of the selected voxels. Are they in the same space?")
    notices += [f"{(columns < 0).sum()} selected voxels are missing from the new images, and were left out."] * bool(
        (columns < 0).any()
    )
    notices += ["The new images are on another grid; each selected voxel takes its nearest."] * (not sampler.lossless)
    if any(
        name and not name.startswith("map ") for name in set(new.samples["subject"]) & set(trained.samples["subject"])
    ):
        notices.append(
            "Some subjects' names occur in both data sets. If they are the same people, this does not test new ones."
        )
    voxels = wanted[columns >= 0]
    joined = _joined(trained, new, voxels, columns[columns >= 0])

    is_new = np.arange(len(joined.samples)) >= len(trained.samples)
    if trained.fingerprints is None:  # Its images may be gone, and then the saved voxels are all that tells a copy.
        fingerprints = matrix_fingerprints(joined.values)
        if count := recognised(fingerprints[is_new], fingerprints[~is_new][design.codes >= 0]).sum():
            raise _trained_on(new, f"{count:,} of these {is_new.sum():,} samples")
    if not source.labelled:
        if analysis.protocol.block_means != "no" or trained.source.samples == "blocks":
            raise InputError("The analysis averages blocks, so the new images need labels that mark their blocks.")
        joined.samples.loc[is_new, "label"] = design.classes[0]  # only to mark them for prediction
    target = np.nan_to_num(joined.samples["target"].to_numpy(float)) if results.continuous else None
    joint = make_design(joined.samples, design.classes, design.rest, design.series, target)
    study, fold = (
        Study(joined, joint, analysis.protocol),
        Fold("new", ~is_new, joint.class_rows[is_new[joint.class_rows]]),
    )
    if not len(fold.test):
        raise InputError(f"{source.origin}: no new sample is of one of the classes: {', '.join(design.classes)}.")

    choices = []
    for found, k in cuts:
        chosen, groups = (
            np.flatnonzero(np.isin(voxels, found.voxels(k))),
            selector_of(analysis, found.selector).groups(study.samples),
        )
        choices.append(Choice(Cut(found.selector, k), chosen, None if groups is None else groups[chosen]))
    classifiers, rows = classifiers_of(analysis), study.tested(fold)
    predictions = new.samples.iloc[rows - len(trained.samples)][
        ["image", "volume", "subject", "run", "target" if "target" in new.samples else "label"]
    ]
    scores, truth = [], joint.truth[rows]
    for (cut, index), outcome in cross_validate(study, lambda training: choices, classifiers, folds=[fold]).items():
        named = outcome.predicted if results.continuous else np.array(design.classes)[outcome.predicted]
        predictions = predictions.assign(**{f"{cut.selector}_k{cut.k}_{classifiers[index].name}": named})
        if source.labelled:
            measure = {results.metric.name: metrics.score(truth, outcome.predicted)}
            scores.append(
                {
                    "selector": cut.selector,
                    "k": cut.k,
                    "classifier": classifiers[index].name,
                    **measure,
                    "chance": results.chance,
                }
            )
    if source.labelled and not results.continuous and len(set(truth)) < design.n_classes:
        notices.append("The new data lacks some class, so its accuracy is the mean recall of the others.")
    return Applied(predictions, pd.DataFrame(scores), notices, list(new.checksums))
