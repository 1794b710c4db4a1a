import json
import re

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from making import MARKER, event_runs, labelled_runs, save_table

from voxelsieve.app.cli import main


def call(*words):
    return main([str(word) for word in words])


@pytest.mark.figures
def test_one_bad_subject_does_not_stop_the_others(tmp_path, capsys):
    for number, orientation in enumerate(("RAS", "LPS", "RAS", "AIL"), 1):
        made = event_runs(
            tmp_path / f"bids/sub-{number}/func",
            2,
            f"sub-{number}_task-x_run-{{}}",
            10 * number,
            code=4,
            orientation=orientation,
        )
        if number == 3:
            made.images[0].write_bytes(b"broken")
    assert (
        call(
            "run",
            "--bids",
            tmp_path / "bids",
            "--each-subject",
            "-k",
            1,
            "--selector",
            "anova",
            "--out",
            tmp_path / "out",
        )
        == 0
    )
    assert "sub-3 was left out" in capsys.readouterr().err
    table = pd.read_csv(tmp_path / "out/tables/subjects.tsv", sep="\t")
    assert list(table) == ["selector", "k", "classifier", "sub-1", "sub-2", "sub-4", "mean"]
    counts = nib.load(tmp_path / "out/maps/anova_k1_subjects.nii.gz").get_fdata()
    assert counts[MARKER] == counts.sum() == 3
    assert pd.read_csv(tmp_path / "out/tables/regions.tsv", sep="\t")["subjects"].tolist() == [3]
    assert (tmp_path / "out/subjects/03_sub-4/masks/anova_k1.nii.gz").exists()


def test_a_saved_analysis_predicts_new_images_but_not_its_own(tmp_path, capsys):
    old, new = labelled_runs(tmp_path / "old"), event_runs(tmp_path / "new", 2, seed=70, orientation="LPI")
    call(
        "run",
        "--images",
        *old.images,
        "--labels",
        *old.labels,
        "--selector",
        "anova",
        "-k",
        1,
        "--out",
        tmp_path / "out",
    )
    assert call("apply", tmp_path / "out", "--images", old.images[0], "--out", tmp_path / "own") == 1
    assert "trained on 60 of these 60 volumes" in capsys.readouterr().err
    old.images[0].unlink()
    assert (
        call("apply", tmp_path / "out", "--images", *new.images, "--events", *new.events, "--out", tmp_path / "test")
        == 0
    )
    assert json.loads((tmp_path / "test/summary.json").read_text())["results"][0]["balanced_accuracy"] > 0.9
    assert call("apply", tmp_path / "out", "--images", *new.images, "--out", tmp_path / "blind") == 0
    tested, blind = (pd.read_csv(tmp_path / name / "predictions.tsv", sep="\t") for name in ("test", "blind"))
    both = tested.merge(blind, on=["image", "volume"])
    assert len(blind) == 130 and (both["anova_k1_svm_x"] == both["anova_k1_svm_y"]).all()


@pytest.mark.figures
def test_the_report_is_self_contained_true_to_the_settings_and_inert(tmp_path):
    source = labelled_runs(tmp_path, code=4)
    labels = pd.read_csv(source.labels[0], sep="\t")["label"].replace({"a": "<script>x</script>"})
    save_table(source.labels[0], label=labels, run=np.arange(180) // 60)
    how = [
        "--selector",
        "activity",
        "scors",
        "--permutations",
        4,
        "--set",
        "svm.C=0.25",
        "--high-pass",
        100,
        "--no-detrend",
    ]
    assert call("run", "--images", *source.images, "--labels", source.labels[0], *how, "--out", tmp_path / "out") == 0
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "<script" not in page and "&lt;script&gt;" in page
    assert all(link.startswith(("data:", "#")) for link in re.findall(r'(?:href|src)="([^"]*)"', page))
    for words in (
        "C = 0.25",
        "slower than 100",
        "4 permutations of the positions of whole blocks",
        "Carnegie Mellon",
        "Rondina JM",
        "numpy",
    ):
        assert words in page
    assert "linear trend" not in page and "Jin B" not in page


def test_the_lab_on_the_command_line(tmp_path, capsys):
    assert call("lab", "theory", "--sigma", 4.5, "--one-sided-null", "--out", tmp_path / "curves.tsv") == 0
    assert "discriminability 0.493" in capsys.readouterr().out
    assert pd.read_csv(tmp_path / "curves.tsv", sep="\t")["Share of wrong voxels"].max() > 0.9
    assert call("lab", "simulate", "--n-silent", 50, "--steps", 2, "--repeats", 2, "--selector", "anova") == 0
    assert "ANOVA" in capsys.readouterr().out
    assert call("lab", "phantom", "--voxel-size", 10, "--runs", 2, "-k", 5) == 0
    assert re.search(r"sieve +5 +[01]\.\d+", capsys.readouterr().out)


def test_block_means_are_counted_as_the_samples(tmp_path, capsys):
    source = labelled_runs(tmp_path)
    data = ["--images", *source.images, "--labels", source.labels[0]]
    assert call("run", *data, "--samples", "blocks", "--out", tmp_path / "out") == 0
    assert "18 samples" in capsys.readouterr().out
    assert "gave 18 samples" in (tmp_path / "out/report.html").read_text("utf-8")
