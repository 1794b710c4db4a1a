"""Each form in which analysts have their data, and each way to prepare it."""

import json
import shutil

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from making import MARKER, SHAPE, analyse, event_runs, run_volumes, save_image, save_table, subject_maps
from nilearn import image, signal
from nilearn.glm.first_level import FirstLevelModel
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import savemat

from voxelsieve.analysis.core.errors import InputError
from voxelsieve.analysis.data.source import Source
from voxelsieve.analysis.importing import download
from voxelsieve.analysis.importing.sources.confounds import MOTION
from voxelsieve.analysis.importing.sources.recognise import recognise
from voxelsieve.analysis.run import open_data

ONSETS = {"a": [10, 50, 90], "b": [30, 70, 110]}


def fmriprep_study(root):
    """Two subjects, with the events at the top of the raw data, and derivatives in two spaces."""
    derived = root / "derivatives" / "fmriprep"
    for number, subject in enumerate(("sub-01", "sub-02")):
        for space in ("T1w", "MNI152NLin2009cAsym"):
            folder = derived / subject / "func"
            made = event_runs(
                folder, 2, f"{subject}_task-x_run-{{}}_space-{space}_desc-preproc", 10 * number, tr=0, code=2
            )
            for run, events in enumerate(made.events, 1):
                events.replace(root / "task-x_events.tsv")
                mask = np.ones(SHAPE)
                mask[9, 11, run + 2 * number] = 0
                save_image(folder / f"{subject}_task-x_run-{run}_space-{space}_desc-brain_mask.nii.gz", mask)
                motion = np.random.default_rng(run).standard_normal((7, 65))
                save_table(
                    folder / f"{subject}_task-x_run-{run}_desc-confounds_timeseries.tsv",
                    **dict(zip([*MOTION, "csf"], motion, strict=True)),
                )
    for folder in (root, derived):
        (folder / "dataset_description.json").write_text("{}")
    (derived / "task-x_bold.json").write_text(json.dumps({"RepetitionTime": 2}))
    return root


def test_an_fmriprep_folder(tmp_path):
    source = recognise([fmriprep_study(tmp_path)])
    dataset = open_data(source)
    assert (dataset.mni, dataset.n_voxels, dataset.tr, dataset.fits[0].basis.shape[1]) == (True, 956, 2, 8)
    assert dataset.conditions == {"a": 60, "b": 60, "rest": 140}
    assert_array_equal(open_data(Source(bids=tmp_path / "derivatives/fmriprep")).values, dataset.values)
    with pytest.raises(InputError, match="own space"):
        open_data(source.replace(bids_space="T1w"))
    one = open_data(source.replace(bids_space="T1w", subjects=["sub-02"], cleaning={"confound_columns": ["none"]}))
    assert (one.mni, len(one.fits), one.fits[0].basis.shape[1]) == (False, 2, 2)


def test_raw_bids_asks_for_the_task_and_the_echo(tmp_path):
    for task in "xy":
        event_runs(tmp_path / "sub-01/ses-1/func", 2, f"sub-01_ses-1_task-{task}_run-{{}}")
    with pytest.raises(InputError, match=r"x, y.*--task"):
        open_data(Source(bids=tmp_path))
    assert len(open_data(Source(bids=tmp_path, task="y")).fits) == 2
    event_runs(tmp_path / "sub-01/ses-1/func", 2, "sub-01_ses-1_task-z_echo-{}")
    with pytest.raises(InputError, match="several echoes"):
        open_data(Source(bids=tmp_path, task="z"))


def cells(*items):
    array = np.empty(len(items), object)
    array[:] = items
    return array


def test_fsl_spm_and_one_file_a_volume_give_the_same_as_bids_events(tmp_path):
    source = event_runs(tmp_path, 2)
    expected = open_data(source)
    onsets = [tmp_path / f"{name}_run{run}.txt" for name in ONSETS for run in (1, 2)]
    for path in onsets:
        path.write_text("".join(f"{onset} 10 1\n" for onset in ONSETS[path.name[0]]) + "0 0 0\n")
    conditions = [tmp_path / f"conditions{run}.mat" for run in (1, 2)]
    for path in conditions:
        savemat(
            path,
            {
                "names": cells("a", "b"),
                "onsets": cells(*([t / 2 for t in v] for v in ONSETS.values())),
                "durations": cells(5, 5),
            },
        )
    volumes = [
        save_image(tmp_path / f"r{run}" / f"f_{number:03}.nii", volume.get_fdata())
        for run, path in enumerate(source.images, 1)
        for number, volume in enumerate(nib.four_to_three(nib.load(path)))
    ]
    with pytest.raises(InputError, match="seconds or scans"):
        open_data(recognise([*source.images, *conditions]))
    others = [
        recognise([*source.images, *onsets]),
        source.replace(events=conditions, onset_units="scans"),
        source.replace(images=volumes, tr=2),
    ]
    for other in map(open_data, others):
        assert other.labels.tolist() == expected.labels.tolist()
        assert_array_equal(other.values, expected.values)


def test_an_spm_model_gives_its_betas_or_its_scans(tmp_path):
    runs = event_runs(tmp_path / "scans", 2, tr=0)
    names = [
        f"Sn({run}) {name}" for run in (1, 2) for name in ("a*bf(1)", "a*bf(2)", "axspeed^1*bf(1)", "b*bf(1)", "R1")
    ]
    for index in range(10):
        save_image(tmp_path / f"beta_{index + 1:04}.nii", index + 1 + np.random.default_rng(index).random(SHAPE))
    session = {"U": cells(*({"name": cells(name), "ons": onsets, "dur": 10} for name, onsets in ONSETS.items()))}
    model = {
        "xX": {"name": cells(*names)},
        "Vbeta": cells(*({"fname": f"beta_{index + 1:04}.nii"} for index in range(10))),
        "Sess": cells(session, session),
        "nscan": [65, 65],
        "xBF": {"UNITS": "secs"},
        "xY": {"RT": 2, "P": cells(*(f"{path},{n + 1}" for path in runs.images for n in range(65)))},
    }
    savemat(tmp_path / "SPM.mat", {"SPM": model})
    betas = open_data(source := recognise([tmp_path]))
    assert (betas.values[:, 0].astype(int).tolist(), betas.labels.tolist()) == ([1, 4, 6, 9], list("abab"))
    assert open_data(source.replace(kind="series")).labels.tolist() == open_data(runs.replace(tr=2)).labels.tolist()


def test_a_folder_for_each_group_pairs_maps_of_one_name(tmp_path):
    subject_maps(tmp_path / "all", 8)
    for n in range(8):
        (folder := tmp_path / "study" / ("lie", "truth")[n % 2]).mkdir(parents=True, exist_ok=True)
        shutil.copy(tmp_path / f"all/map_{n + 1}.nii", folder / f"s{n // 2}_{folder.name}.nii")
    samples = open_data(recognise([tmp_path / "study"])).samples
    assert samples["label"].tolist() == ["lie"] * 4 + ["truth"] * 4
    assert samples["subject"].tolist() == ["s0", "s1", "s2", "s3"] * 2


@pytest.mark.parametrize("name", ["sub-{:02}_con.nii", "con_{:03}.nii", "{}/con_0001.nii"])
def test_a_participants_sheet_is_matched_by_name_not_by_order(name, tmp_path):
    images = [save_image(tmp_path / name.format(n), n + np.random.default_rng(n).random(SHAPE)) for n in (3, 4, 13, 14)]
    pd.DataFrame({"Participant ID": [14, 3, 99, 13, 4], "Age": [50, 20, 1, 30, 60]}).to_excel(
        tmp_path / "people.xlsx", index=False
    )
    dataset = open_data(recognise([*images, tmp_path / "people.xlsx"]).replace(label_column="age", median_split=True))
    assert dataset.labels.tolist() == ["low", "high", "low", "high"]


def test_conditions_are_merged_dropped_and_edited(tmp_path):
    source = event_runs(tmp_path, 2)
    assert open_data(source.replace(rename=["a=task", "b=task"])).conditions == {"rest": 70, "task": 60}
    edits = [{"volume": 1, "column": "label", "text": "c"}]
    assert open_data(source.replace(rename=["b="], edits=edits)).conditions == {"a": 30, "c": 1, "rest": 69}
    with pytest.raises(InputError, match="matches no condition"):
        open_data(source.replace(rename=["z=a"]))


def test_cleaning_and_smoothing_agree_with_nilearn(tmp_path):
    source = event_runs(tmp_path, 1)
    dataset = open_data(source.replace(smoothing=20, cleaning={"high_pass": 50, "detrend": False}))
    raw = image.smooth_img(source.images[0], 20).get_fdata()[tuple(dataset.grid.ijk.T)].T
    assert_allclose(dataset.traces(slice(None)), raw, rtol=1e-5)
    expected = signal.clean(
        raw - raw.mean(axis=0), detrend=False, filter="cosine", high_pass=1 / 50, t_r=2, standardize="zscore_sample"
    )
    assert_allclose(dataset.values * np.sqrt(64 / 65), expected, atol=2e-3)
    percent = open_data(source.replace(smoothing=20, cleaning={"detrend": False, "scaling": "percent"}))
    assert_allclose(percent.values, 100 * (raw / raw.mean(axis=0) - 1), atol=1e-3)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("samples", "baseline", "contrast", "output"),
    [("run-betas", None, "a", "effect_size"), ("t-maps", "b", "a - b", "stat")],
)
def test_glm_estimates_are_nilearns(samples, baseline, contrast, output, tmp_path):
    source = event_runs(tmp_path, 2)
    dataset = open_data(source.replace(samples=samples, t_baseline=baseline, cleaning={"scaling": "none"}))
    model = FirstLevelModel(
        2, hrf_model="spm", drift_model="polynomial", noise_model="ols", signal_scaling=False, mask_img=False
    )
    model.fit(source.images[0], pd.read_csv(source.events[0], sep="\t"))
    expected = model.compute_contrast(contrast, output_type=output).get_fdata()
    assert_allclose(dataset.values[0], dataset.grid.values(expected), atol=0.02 * expected.std(), rtol=0.01)
    assert (dataset.kind, dataset.labels.tolist()) == ("maps", ["a"] * 2 if baseline else ["a", "b"] * 2)


@pytest.mark.parametrize("samples", ["trial-betas", "blocks"])
def test_a_sample_for_each_block(samples, tmp_path):
    results = analyse(event_runs(tmp_path).replace(samples=samples), k=[1])
    assert len(results.held_out.truth) == 18
    assert tuple(results.dataset.grid.ijk[results.shown["anova"].voxels(1)[0]]) == MARKER


def test_a_glm_of_a_single_run_is_refused(tmp_path):
    with pytest.raises(InputError, match="another run"):
        open_data(event_runs(tmp_path, 1).replace(samples="trial-betas"))


def test_the_grey_matter_mask(tmp_path):
    source = subject_maps(tmp_path).replace(mask="grey-matter")
    with pytest.raises(InputError, match="MNI"):
        open_data(source)
    assert 250 < open_data(source.replace(space="mni")).n_voxels < 650


def test_the_download_opens_what_nilearn_fetched_and_explains_a_failure(tmp_path, monkeypatch):
    labels = np.repeat(["a", "b"] * 5, 10)
    bold, mask = (
        save_image(tmp_path / "bold.nii.gz", run_volumes(labels, 0)),
        save_image(tmp_path / "mask.nii", np.ones(SHAPE)),
    )
    table = save_table(tmp_path / "labels.txt", labels=labels, chunks=np.arange(100) // 50)
    monkeypatch.setattr(download, "_FETCH", f"print({json.dumps([str(bold), str(table), str(mask)])!r})")
    assert open_data(download.download_haxby(tmp_path)).tr == 2.5
    monkeypatch.setattr(download, "_FETCH", "raise ConnectionError('no route')")
    with pytest.raises(InputError, match=r"internet connection.*no route"):
        download.download_haxby(tmp_path)


def test_maps_named_by_subject_and_condition(tmp_path):
    def maps(folder, names):
        for seed, name in enumerate(names):
            save_image(tmp_path / folder / f"{name}.nii", run_volumes(["a"], seed))
        return recognise([tmp_path / folder])

    samples = open_data(maps("pairs", [f"s{n}_{word}" for n in (10, 2, 1) for word in ("truth", "lie")])).samples
    assert (samples["subject"] + "_" + samples["label"] + ".nii").tolist() == samples["image"].tolist()
    # With a third part that varies, the subject is in doubt, and one person could end up on both sides of a split.
    assert not maps("runs", [f"s{n}_r{run}_{word}" for n in (1, 2) for run in (1, 2) for word in "ab"]).labelled
    groups = recognise([tmp_path / "runs"], recognise([tmp_path / "pairs"]))
    assert ([folder.name for folder in groups.groups], groups.images, groups.edits) == (["pairs", "runs"], (), ())
