"""Which files go together: the matcher, BIDS folders, the plan's table and `check`."""

import json
import random
import re
import shutil
from pathlib import Path

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from making import event_runs, subject_maps

from voxelsieve.analysis import Analysis, InputError, Question, Source, run
from voxelsieve.analysis.files.images import ImageFile
from voxelsieve.analysis.importing.plan import make_plan
from voxelsieve.analysis.importing.sources.inheritance import EVENTS, Folders, inherited_match, sidecar
from voxelsieve.analysis.importing.sources.matching import match_files
from voxelsieve.app.cli import main

N_VOLUMES = 24
_IMAGE = nib.Nifti1Image(np.zeros((2, 2, 2, N_VOLUMES), np.int16), np.eye(4))
_IMAGE.header.set_zooms((1, 1, 1, 2))
IMAGE = _IMAGE.to_bytes()
MNI = "space-MNI152NLin2009cAsym"


def write(path, number=0):
    """An image, or a table whose content tells its `number`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".nii":
        path.write_bytes(IMAGE)
    elif path.suffix == ".txt" or "confounds" in path.name:
        path.write_text("".join(f"{number + row / 100}\t{row % 3}\n" for row in range(N_VOLUMES)))
    else:
        path.write_text(f"onset\tduration\ttrial_type\n4\t8\tonly{number}\n16\t8\ta\n30\t8\tb\n")
    return path


def written(root, *names):
    return [write(root / name, number) for number, name in enumerate(names)]


def question_about(source, pattern):
    with pytest.raises(Question, match=pattern) as raised:
        make_plan(source)
    return raised.value


def answered(source, pattern, answer):
    return make_plan(source.replace(**question_about(source, pattern).answers[answer]))


@pytest.mark.parametrize(
    ("images", "files", "expected"),
    [
        ("s03/run1.nii s03/run2.nii", "s03_r02.tsv s03_r01.tsv", [1, 0]),
        ("sess2/f.nii sess1/f.nii", "run1.tsv run2.tsv", [1, 0]),
        ("swrfaces.nii swrhouses.nii", "rp_houses.txt rp_faces.txt", [1, 0]),
        ("swaf002.nii swaf001.nii", "rp_af001.txt rp_af002.txt", [1, 0]),
        ("day1_block2.nii day2_block1.nii", "block1_day2.tsv block2_day1.tsv", [1, 0]),
        ("pre/run1.nii post/run1.nii", "post_run1.tsv pre_run1.tsv", [1, 0]),
        ("s6wrun2.nii s6wrun1.nii", "rp_run1.txt rp_run2.txt", [1, 0]),
        ("epi_0007.nii epi_0004.nii", "second.tsv first.tsv", [0, 1]),
        ("sub-1_dir-AP_bold.nii sub-1_dir-PA_bold.nii", "sub-1_dir-PA_events.tsv sub-1_dir-AP_events.tsv", [1, 0]),
        ("sub-1_task-x_bold.nii sub-1_task-x_ce-a_bold.nii", "task-x_ce-a_events.tsv task-x_events.tsv", [1, 0]),
        ("sub01/run1.nii sub02/run1.nii", "run1.tsv sub02_run1.tsv", [0, 1]),
        ("run1.nii run2.nii run3.nii", "run1.tsv run2.tsv run4.tsv", [0, 1, None]),
        ("101/run1.nii 102/run1.nii", "102_run1.tsv 103_run1.tsv", [None, 0]),
        ("s10/sess9/r5.nii s10/sess10/r5.nii", "s10_day10_run5.tsv", [None, 0]),
        ("run2.nii run1.nii", "rp0.txt rp1.txt", [1, 0]),
        ("s03/run1.nii", "s04/run1.tsv", [None]),
    ],
)
def test_names_decide_before_order(images, files, expected):
    files = [Path("/study", name) for name in files.split()]
    matches = match_files([Path("/study", name) for name in images.split()], files)
    assert [match.files for match in matches] == [() if index is None else (files[index],) for index in expected]
    assert not any(match.partial for match in matches)


@pytest.mark.parametrize(("first", "second"), [("101", "102"), ("JD", "MK")])
def test_being_the_only_run_1_does_not_make_another_subjects_file_fit(first, second):
    images = [Path(f"/study/{name}.nii") for name in (f"{first}/run1", f"{first}/run2", f"{second}/run2")]
    files = [Path(f"/study/{name}.tsv") for name in (f"{first}_run2", f"{second}_run1", f"{second}_run2")]
    assert [len(match.files) == 1 and not match.partial for match in match_files(images, files)] == [False, True, True]


SUBJECTS = ["sub-{:02}", "sub{:03}", "subj_{}", "Subject{}", "s{:02}"]
SESSIONS = ["ses-{}", "sess{}", "session_{:02}"]
RUNS = ["run-{:02}", "run{}", "r{:02}", "Run_{}"]
ENDINGS = {"images": "bold.nii", "events": "events.tsv", "confounds": "confounds.txt"}


def home_made_names(rng, role, design):
    """Each role spells the subject, session and run its own way, in folders or in the name."""
    styles = [rng.choice(options) for options in (SUBJECTS, SESSIONS, RUNS)]
    if rng.random() < 0.3:
        styles[1] = design["word"] + "{}"
    elif design["word_for_all"]:
        styles[1] = design["word"] + "_{:02}"
    n_folders = rng.randrange(4)
    top = rng.choice(["", f"{role}/"])
    prefix = {"images": rng.choice(["", "swr_"]), "events": "", "confounds": "rp_"}[role]
    names = []
    for numbers in design["runs"]:
        parts = [style.format(number) for style, number in zip(styles, numbers, strict=True)]
        folders = "".join(f"{part}/" for part in parts[:n_folders])
        names.append(top + folders + prefix + "_".join([*parts[n_folders:], ENDINGS[role]]))
    return names


def bids_names(rng, design):
    """The session is any entity, and the derivatives have any name, place and age."""
    key = rng.choice(["ses", "acq", "dir", "ce"])
    pipeline = rng.choice(["derivatives/fmriprep", "derivatives/prep-23.1", "derivatives/out/fmriprep", "derivatives"])
    bold, confounds = rng.choice(
        [
            (f"{MNI}_desc-preproc_bold.nii", "desc-confounds_timeseries.tsv"),
            (f"{MNI}_res-2_desc-preproc_bold.nii", "desc-confounds_regressors.tsv"),
            (f"bold_{MNI}_preproc.nii", "bold_confounds.tsv"),
        ]
    )
    names = {role: [] for role in ENDINGS}
    for subject, session, number in design["runs"]:
        folder = f"sub-{subject:02}/ses-{session}/func" if key == "ses" else f"sub-{subject:02}/func"
        stem = f"{folder}/sub-{subject:02}_task-x_{key}-{session}_run-"
        names["images"].append(f"{pipeline}/{stem}{number}_{bold}")
        names["confounds"].append(f"{pipeline}/{stem}{number}_{confounds}")
        names["events"].append(f"{stem}{number:02}_events.tsv")
    return names


@pytest.mark.parametrize("seed", range(36))
def test_any_layout_gives_the_planted_samples_or_a_question_that_names_the_file(tmp_path, seed):
    rng = random.Random(seed)
    numbers = [sorted(rng.sample(range(1, 13), 2)) for _ in range(3)]
    runs = [(subject, session, number) for subject in numbers[0] for session in numbers[1] for number in numbers[2]]
    design = {"runs": runs, "word": rng.choice(["day", "visit"]), "word_for_all": rng.random() < 0.3}
    is_bids = seed % 3 == 0
    names = bids_names(rng, design) if is_bids else {role: home_made_names(rng, role, design) for role in ENDINGS}
    planted = {role: written(tmp_path, *names[role]) for role in ENDINGS}
    given = {role: rng.sample(paths, len(paths)) for role, paths in planted.items()}

    fault, role, victim = rng.choice([None, "missing", "doubled"]), rng.choice(list(ENDINGS)), rng.randrange(len(runs))
    path = twin = planted[role][victim]
    if fault == "missing":
        path.unlink()
        given[role].remove(path)
    elif fault == "doubled":
        twin = path.with_stem(path.stem + rng.choice(["_old", " copy", " (1)"]))
        if is_bids:
            twin = path.with_name(path.name.replace("_run-", "_run-0"))
        given[role].insert(rng.randrange(len(runs)), write(twin, 99))

    try:
        plan = make_plan(Source(bids=tmp_path) if is_bids else Source(**given))
    except Question as question:
        its_files = [twin, *(paths[victim] for paths in planted.values())]
        shown = re.findall(r"[^ ]+(?: copy| \(1\))?\.(?:nii|tsv|txt)", question.text)
        assert fault, question.text
        assert any(file.as_posix().endswith(f"/{name}") for file in its_files for name in shown), question.text
        return
    assert sorted(run.image.path for run in plan.runs) == sorted(planted["images"])
    people = {}
    for its_run in plan.runs:
        number = planted["images"].index(its_run.image.path)
        samples = plan.samples.iloc[its_run.rows]
        assert set(samples["label"]) == {f"only{number}", "a", "b", "rest"}
        assert its_run.confounds[0, 0] == number
        people.setdefault(samples["subject"].iloc[0], set()).add(runs[number][0])
    assert sorted(map(sorted, people.values())) == [[subject] for subject in numbers[0]]


def test_a_file_that_names_no_run_is_never_shared_or_taken_by_elimination(tmp_path):
    images = written(tmp_path, "run1.nii", "run2.nii")
    events = written(tmp_path, "run1.tsv", "notes.tsv")
    source = Source(images=images, events=events)
    assert answered(source, r"notes\.tsv.*run2\.nii", "Use it for each").table["events_how"].tolist()[1] == "by hand"
    question_about(source.replace(events=events[1:]), "fits 2 runs")
    smoothed = written(tmp_path, "swrun1.nii")
    question_about(Source(images=[images[0], *smoothed], events=events[:1]), r"run1\.nii, swrun1\.nii")
    from_zero = Source(images=images, events=written(tmp_path, "run0.tsv") + events[:1])
    plan = answered(from_zero, r"run2\.nii.*run0\.tsv", "Pair them in the order listed")
    assert plan.table["events"].tolist() == ["run0.tsv", "run1.tsv"]


def bids_study(root, versions=(f"{MNI}_desc-preproc",), pipeline="fmriprep", subjects=("01",)):
    for subject in subjects:
        for number in (1, 2, 3):
            stem = f"sub-{subject}/func/sub-{subject}_task-x_run-{number}"
            written(root, f"{stem}_events.tsv", f"{stem}_bold.nii")
            derived = [f"{stem}_{version}_bold.nii" for version in versions]
            written(root / "derivatives" / pipeline, f"{stem}_desc-confounds_timeseries.tsv", *derived)
    return Source(bids=root)


@pytest.mark.parametrize(
    ("key", "values"), [("res", "12"), ("echo", "12"), ("part", ["mag", "phase"]), ("space", "AB")]
)
def test_versions_of_a_run_are_a_choice(tmp_path, key, values):
    source = bids_study(tmp_path, [f"{key}-{value}_desc-preproc" for value in values])
    plan = answered(source, "there are several", values[1])
    assert plan.table["image"].str.contains(f"{key}-{values[1]}").tolist() == [True] * 3
    assert plan.left_out["file"].str.contains(f"{key}-{values[0]}").sum() == 3
    images = sorted(tmp_path.glob("derivatives/*/*/func/*bold.nii"))
    question_about(Source(images=images, events=sorted(tmp_path.rglob("*events.tsv"))), "versions of one run")


def test_pipelines_are_a_choice(tmp_path):
    bids_study(tmp_path, pipeline="fmriprep-20")
    source = bids_study(tmp_path, pipeline="new/fmriprep")
    assert all("new" in image.path.parts for image in answered(source, "several pipelines", "new/fmriprep").images)
    assert answered(source, "several pipelines", "raw").table["confounds"].tolist() == [""] * 3


@pytest.mark.parametrize("pattern", ["*run-2*confounds*", "*run-2*events*", "*run-2*preproc*"])
def test_a_run_that_lacks_something_is_named_and_can_be_left_out(tmp_path, pattern):
    source = bids_study(tmp_path)
    next(tmp_path.rglob(pattern)).unlink()
    leave_out = next(iter(question_about(source, "run-2").answers.values()))
    plan = make_plan(source.replace(**leave_out))
    assert plan.table["run"].tolist() == ["1", "3"]
    assert plan.left_out["file"].str.contains("run-2").any()


def test_a_subject_analysed_alone_gets_what_the_others_get_or_is_asked_about(tmp_path):
    source = bids_study(tmp_path, subjects=("01", "02", "03")).replace(each_subject=True)
    shutil.rmtree(tmp_path / "derivatives/fmriprep/sub-02")
    for path in tmp_path.rglob("sub-03*confounds*"):
        path.unlink()
    doubts = run.check(Analysis(data=source, classes=["a", "b"])).doubts
    assert {doubt.subject for doubt in doubts if isinstance(doubt.error, Question)} == {"sub-02", "sub-03"}


@pytest.mark.parametrize("space", ["T1w", "T2w", "individual", "fsnative"])
def test_subjects_in_their_own_spaces_are_never_pooled(tmp_path, space):
    source = bids_study(tmp_path, [f"space-{space}_desc-preproc"], subjects=("01", "02"))
    listed = Source(images=sorted(tmp_path.rglob("*preproc*")), events=sorted(tmp_path.rglob("*events.tsv")))
    labels = tmp_path / "labels.tsv"
    labels.write_text("label\n" + "a\nb\n" * (3 * N_VOLUMES))
    for route in (source, listed, Source(images=listed.images, labels=labels, kind="maps")):
        question_about(route.replace(space="mni"), "own space")


def test_home_made_subjects_go_one_by_one_with_their_own_files(tmp_path):
    images = written(tmp_path, *(f"s0{subject}/r{number}.nii" for subject in (1, 2) for number in (1, 2)))
    events = written(tmp_path, "run1.tsv", "run2.tsv", "subj2_run2.tsv")
    check = run.check(Analysis(data=Source(images=images, events=events, each_subject=True), classes=["a", "b"]))
    assert check.plan["subject"].tolist() == ["sub-01", "sub-01", "sub-02", "sub-02"]
    assert check.plan["events"].tolist() == ["run1.tsv", "run2.tsv", "run1.tsv", "subj2_run2.tsv"]


def test_corrected_cells_are_used_saved_and_repeated(tmp_path):
    source = event_runs(tmp_path / "data")
    other = tmp_path / "data" / "other.tsv"
    other.write_text(source.events[0].read_text().replace("\t10\t", "\t8\t"))
    name = source.images[1].name
    source = source.replace(correct=[f"{name}:events=other.tsv", f"{name}:run=late"])
    results = run.run(Analysis(data=source, k=2))
    assert results.dataset.counts_by_unit().set_index("run ")["a"].to_dict() == {"1": 15, "late": 12, "3": 15}
    assert results.dataset.left_out["file"].tolist() == [source.events[1].name]
    run.save(results, tmp_path / "first")
    saved = pd.read_csv(tmp_path / "first/tables/plan.tsv", sep="\t")
    assert saved.loc[1, ["events", "events_how", "run_how"]].tolist() == ["other.tsv", "by hand", "by hand"]
    reopened = run.open_results(tmp_path / "first")
    assert reopened.tables["plan"].to_dict() == run.check(reopened.analysis).plan.to_dict()
    with pytest.raises(InputError, match="no such image"):
        make_plan(source.replace(correct=["absent.nii:run=2"]))


def test_the_design_is_refused_before_any_voxel_is_read(tmp_path, monkeypatch, capsys):
    source = subject_maps(tmp_path)
    monkeypatch.setattr(ImageFile, "blocks", lambda *_, **__: pytest.fail("Voxels were read."))
    options = ["--labels", str(source.origin)]
    assert main(["check", *options]) == 0
    assert "map_16.nii" in capsys.readouterr().out
    for wrong, cause in (("--classes a c", "no condition 'c'"), ("--covariates age", "no column 'age'")):
        for command in (["check"], ["run", "--out", str(tmp_path / "out")]):
            assert main([*command, *options, *wrong.split()]) == 1
            assert cause in capsys.readouterr().err


def test_check_shows_every_doubt_and_the_plan_behind_them(tmp_path):
    source = bids_study(tmp_path, ["res-1_desc-preproc", "res-2_desc-preproc"])
    next(tmp_path.rglob("*run-3*confounds*")).unlink()
    check = run.check(Analysis(data=source, classes=["a", "b"]))
    assert not check.ok
    assert "resolutions" in check.doubts[0].error.text
    assert "run-3" in check.doubts[1].error.text
    assert len(check.plan) == 2


def assert_agrees_with_pybids(root):
    layout = pytest.importorskip("bids").BIDSLayout(root, validate=False)
    images = layout.get(suffix="bold", extension=".nii", return_type="filename")
    assert images
    for image in images:
        nearest = layout.get_nearest(
            image, suffix="events", extension=".tsv", all_=True, ignore_strict_entities=["suffix", "extension"]
        )
        assert inherited_match(Path(image), EVENTS, Folders()).files == (Path(nearest[0]),)
        assert sidecar(Path(image))[0].get("RepetitionTime") == layout.get_metadata(image).get("RepetitionTime")


def test_inheritance_agrees_with_pybids(tmp_path):
    rng = random.Random(0)
    (tmp_path / "dataset_description.json").write_text('{"Name": "x", "BIDSVersion": "1.9.0"}')
    general = ["task-x"]
    for subject in ("sub-01", "sub-02", "sub-03"):
        general.append(f"{subject}/{subject}_task-x")
        for session in ("ses-1", "ses-2"):
            general.append(f"{subject}/{session}/{subject}_{session}_task-x")
            for own in ("acq-a_run-1", "acq-a_run-2", "acq-b_run-1"):
                general.append(f"{subject}/{session}/func/{subject}_{session}_task-x_{own}")
                write(tmp_path / f"{general[-1]}_bold.nii")
    for number, stem in enumerate(general):
        if number == 0 or rng.random() < 0.4:
            write(tmp_path / f"{stem}_events.tsv")
        if number == 0 or rng.random() < 0.4:
            (tmp_path / f"{stem}_bold.json").write_text(json.dumps({"RepetitionTime": 1 + number / 10}))
    assert_agrees_with_pybids(tmp_path)


def test_public_data_sets_agree_with_pybids(real, tmp_path):
    for folder in sorted((real / "formats-bids").glob("ds*")):
        root = shutil.copytree(folder, tmp_path / folder.name, copy_function=shutil.copyfile)
        for path in (root, *root.rglob("*/")):
            path.chmod(0o755)
        events = list(root.glob("sub-*/**/func/*_events.tsv"))
        for path in events:
            write(path.with_name(path.name.replace("events.tsv", "bold.nii")))
        if events:
            assert_agrees_with_pybids(root)
