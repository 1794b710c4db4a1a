"""Every way in, and every export."""

import tempfile
import warnings
from pathlib import Path

import nibabel as nib
import numpy as np
import pandas as pd
from making import save_table
from nilearn.glm.first_level import make_first_level_design_matrix, run_glm
from nilearn.maskers import NiftiMasker
from nilearn.masking import unmask
from nilearn.reporting import get_clusters_table
from scipy.io import savemat
from studies import BLOCK, TR
from timing import Row, case, on_every_core, timed, wanted

from voxelsieve.analysis.core.parallel import CORES
from voxelsieve.analysis.files.images import ImageFile
from voxelsieve.analysis.importing.plan import make_plan
from voxelsieve.analysis.report.html import report
from voxelsieve.analysis.results import tables
from voxelsieve.analysis.results.description import Analysis
from voxelsieve.analysis.run import open_data, open_results, run, save
from voxelsieve.analysis.store.folder import export


def _cells(items):
    array = np.empty(len(items), object)
    array[:] = items
    return array


def _events(source):
    labels = pd.read_csv(source.labels[0], sep="\t").query("run == 0")["label"].to_numpy()[::BLOCK]
    events = pd.DataFrame({"onset": np.arange(len(labels)) * BLOCK * TR, "duration": BLOCK * TR, "trial_type": labels})
    return events[labels != "rest"]


def _series_routes(source):
    folder, events, plain = source.labels[0].parent, _events(source), source.replace(labels=None, lag=0)
    by_name, tsvs, mats, onsets = dict(list(events.groupby("trial_type"))), [], [], []
    for run_number, image in enumerate(source.images, 1):
        tsvs.append(save_table(image.with_name(image.name.split("_bold")[0] + "_events.tsv"), **events))
        mats.append(folder / f"conditions{run_number}.mat")
        timings = {f"{key}s": _cells([own[key].tolist() for own in by_name.values()]) for key in ("onset", "duration")}
        savemat(mats[-1], {"names": _cells(list(by_name)), **timings})
        for name, own in by_name.items():
            onsets.append(folder / f"{name}_run{run_number}.txt")
            onsets[-1].write_text("".join(f"{onset} {BLOCK * TR} 1\n" for onset in own["onset"]))
    return {
        "BIDS events": plain.replace(events=tsvs),
        "BIDS folder": plain.replace(images=(), bids=folder),
        "FSL onsets": plain.replace(onsets=onsets),
        "SPM conditions": plain.replace(events=mats, onset_units="seconds"),
        "Events, as trial betas": plain.replace(events=tsvs, samples="trial-betas"),
    }


def _map_routes(source):
    folder, table = source.labels[0].parent, pd.read_csv(source.labels[0], sep="\t")
    names = [f"Sn({row.subject + 1}) {row.label}*bf(1)" for row in table.itertuples()]
    links = [folder / "spm" / f"beta_{number + 1:04}.nii" for number in range(len(table))]
    for link, name in zip(links, table["image"], strict=True):
        link.parent.mkdir(exist_ok=True)
        link.exists() or link.hardlink_to(folder / name)
    conditions = {"U": _cells([{"name": _cells([name])} for name in table["label"].unique()])}
    sessions = _cells([conditions] * table["subject"].nunique())
    betas = _cells([{"fname": link.name} for link in links])
    savemat(folder / "spm/SPM.mat", {"SPM": {"xX": {"name": _cells(names)}, "Vbeta": betas, "Sess": sessions}})
    return {
        "Folders of groups": source.replace(labels=None, groups=[folder / name for name in table["label"].unique()]),
        "SPM betas": source.replace(labels=None, spm=folder / "spm/SPM.mat"),
    }


def _mask_of(grid):
    return grid.mask_image(np.arange(grid.n_voxels))


def _nilearn(study, paths, fwhm, betas):
    series = bool(study.data.fits)
    how = {"detrend": True, "standardize": "zscore_sample"} if series else {"standardize": None}
    masker = NiftiMasker(_mask_of(study.data.grid), smoothing_fwhm=fwhm, dtype="float32", **how).fit()

    def read(some):
        if some[0].suffix == ".img":  # The masker fails on Analyze images.
            some = [nib.Nifti1Image(image.dataobj, image.affine) for image in map(nib.load, some)]
        X = masker.transform(some[0] if len(some) == 1 else some)
        if not betas:
            return X
        events = _events(study.source).assign(trial_type=lambda table: table.index.astype(str))
        design = make_first_level_design_matrix(TR * np.arange(len(X)), events, "spm", "polynomial")
        return next(iter(run_glm(X, design.to_numpy(), "ols")[1].values())).theta

    groups = [[path] for path in paths] if series else [paths[core::CORES] for core in range(CORES)]
    return on_every_core(read, groups)[0]


def _decompress(path):
    return sum(1 for _ in ImageFile(path).blocks())


@case
def imports(study):
    """Reading, masking and cleaning. The peer reads as many runs as there are cores. The floor only decompresses."""
    source, series = study.source.replace(space="native"), bool(study.data.fits)
    routes = {
        "BIDS events" if source.events else "Label table": source,
        "Smoothed by 6 mm": source.replace(smoothing=6),
    }
    routes |= (_series_routes if series else _map_routes)(source) if study.simulated else {}
    paths, peers = [image.path for image in make_plan(source).images], {}
    some = paths[:CORES] if series else paths
    floor = timed(lambda: on_every_core(_decompress, paths), 0)[0]
    for work, route in routes.items():
        if wanted(work):
            ours, n_voxels = timed(lambda: open_data(route).n_voxels, 0)
            if (key := (route.smoothing, route.samples != "volumes")) not in peers:
                with warnings.catch_warnings(action="ignore"):
                    peers[key], theirs = timed(lambda: _nilearn(study, some, *key), 0)
                if not any(key):
                    order = np.lexsort(study.data.grid.to_stored(study.data.grid.ijk).T[::-1])
                    assert np.corrcoef(study.data.values[0, order], theirs[0])[0, 1] > 0.99 or study.name == "haxby"
            assert n_voxels == study.data.n_voxels or route.smoothing
            yield Row(work, ours, "nilearn", peers[key] * len(paths) / len(some), "", floor, len(some) < len(paths))


@case
def exports(study):
    results = run(Analysis(data=study.source, selectors=["anova", "fisher"], k=[200], classifiers=["gnb"]), study.data)
    grid, selection = study.data.grid, results.selections["anova"]
    scores, mask = selection.ranking.finite_scores.astype(np.float32), _mask_of(grid)
    chosen, order = selection.ranking.ranks <= 200, np.lexsort(grid.to_stored(grid.ijk).T[::-1])

    def clusters(path):
        with warnings.catch_warnings(action="ignore"):
            get_clusters_table(grid.map_image(scores * chosen), 0, 2).to_csv(path, sep="\t")

    kinds = {
        "Mask": (lambda: grid.mask_image(selection.voxels(200)), ".nii.gz", chosen.astype(np.uint8)),
        "Map": (lambda: grid.map_image(scores), ".nii.gz", scores),
        "Table of clusters": (lambda: tables.cluster_table(results, selection, 200), ".tsv", None),
        "Table of voxels": (lambda: tables.voxel_table(results, selection, 200), ".tsv", None),
        "Table of regions": (lambda: tables.region_table(results, [200]), ".tsv", None),
        "Table of predictions": (lambda: tables.prediction_table(results), ".tsv", None),
        "Report": (lambda: report(results), ".html", None),
    }
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for work, (make, suffix, values) in kinds.items():
            ours, theirs = folder / f"ours{suffix}", folder / f"theirs{suffix}"
            row = Row(work, timed(lambda: export(make(), ours, ()), 0.1)[0])
            if values is not None:
                row.peer_name, row.peer = "nilearn", timed(lambda: unmask(values[order], mask).to_filename(theirs))[0]
                assert np.array_equal(nib.load(ours).dataobj, nib.load(theirs).dataobj)
            elif "clusters" in work:
                row.peer_name, row.peer = "nilearn", timed(lambda: clusters(theirs))[0]
            yield row
        yield Row("The whole folder", timed(lambda: save(results, folder / "all", overwrite=True), 0)[0])
        yield Row("Reopening it", timed(lambda: open_results(folder / "all"), 0)[0])
