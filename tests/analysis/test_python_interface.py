"""Images and tables in memory, single values, and plain errors."""

import gc
import pickle
import subprocess
import sys

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from making import AFFINE, SHAPE, event_runs, run_volumes, save_image
from numpy.testing import assert_array_equal

from voxelsieve.analysis import Analysis, Cleaning, InputError, Source, run
from voxelsieve.analysis.files.in_memory import CANNOT_REPEAT
from voxelsieve.app.cli import main

LABELS = ["a", "b"] * 6


def image_of(data):
    return nib.Nifti1Image(data, AFFINE)


def maps():
    return nib.four_to_three(image_of(run_volumes(LABELS, 0) - 1000))


def test_the_command_line_starts_without_the_numerical_libraries():
    code = "import sys, voxelsieve.app.cli; from voxelsieve.analysis import Source, InputError; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "pandas", "nibabel", "sklearn"} & set(modules)


def test_objects_give_what_their_files_give(tmp_path):
    files = event_runs(tmp_path)
    motion = [np.random.default_rng(seed).standard_normal((nib.load(files.images[0]).shape[3], 2)) for seed in range(3)]
    for number, values in enumerate(motion):
        np.savetxt(tmp_path / f"rp{number}.txt", values)
    mask = np.indices(SHAPE)[0] > 0
    atlas = 1 + np.indices(SHAPE)[1] // 2
    from_files = files.replace(
        confounds=sorted(tmp_path.glob("rp*")),
        mask=save_image(tmp_path / "mask.nii", mask),
        atlas=save_image(tmp_path / "atlas.nii", atlas),
    )
    from_memory = Source(
        images=[image_of(nib.load(path).get_fdata()) for path in files.images],
        events=[pd.read_csv(path, sep="\t") for path in files.events],
        confounds=[motion[0], pd.DataFrame(motion[1]), motion[2]],
        mask=image_of(mask.astype(np.uint8)),
        atlas=image_of(atlas.astype(np.int16)),
        tr=2,
    )
    expected, actual = run.open_data(from_files), run.open_data(from_memory)
    assert_array_equal(actual.values, expected.values)
    assert_array_equal(actual.labels, expected.labels)
    assert_array_equal(actual.regions.volume, expected.regions.volume)
    with pytest.raises(InputError, match="TR"):
        run.open_data(from_memory.replace(tr=None))


def test_results_from_memory_reopen_and_say_that_they_cannot_be_repeated(tmp_path, capsys):
    results = run.run(Analysis(data=Source(images=maps(), labels=LABELS), k=10, selectors="anova"))
    run.save(results, tmp_path / "out")
    folder, selected = results.analysis.data.images[0].parent, results.selections["anova"].voxels(10)
    assert folder.is_dir()
    del results
    gc.collect()
    assert not folder.exists()
    reopened = run.open_results(tmp_path / "out")
    assert_array_equal(reopened.selections["anova"].voxels(10), selected)
    assert CANNOT_REPEAT in reopened.notices
    assert main(["run", str(tmp_path / "out/analysis.toml"), "--out", str(tmp_path / "again")]) == 1
    assert "given in memory" in capsys.readouterr().err


def test_copies_of_a_source_keep_its_data():
    source = Source(images=maps(), labels=pd.Series([1.0, 2.0] * 6, pd.Index(list("stuvwx") * 2, name="subject")))
    source = pickle.loads(pickle.dumps(source.replace(smoothing=4)))
    gc.collect()
    data = run.open_data(source)
    assert data.conditions == {"1": 6, "2": 6}
    assert data.samples["subject"].nunique() == 6


def test_a_loaded_image_is_its_file_until_it_is_changed(tmp_path):
    path = save_image(tmp_path / "bold.nii", run_volumes(LABELS, 0), dtype=np.int16)
    image = nib.load(path)
    assert Source(images=image) == Source(images=path)
    fractions = nib.Nifti1Image(image.get_fdata() / 7, image.affine, image.header)
    source = Source(images=fractions)
    assert_array_equal(nib.load(source.images[0]).get_fdata(), fractions.get_fdata())
    image.set_sform(np.diag([-2, 2, 2, 1]))
    source = Source(images=image)
    assert_array_equal(nib.load(source.images[0]).affine, image.affine)


def test_a_table_in_memory_follows_the_list_of_images(tmp_path):
    paths = sorted(save_image(tmp_path / f"beta_{n}.nii", image.dataobj) for n, image in enumerate(maps()))
    names = [path.name for path in paths]
    assert list(run.open_data(Source(images=paths, labels=names)).samples["image"]) == names
    events = [pd.DataFrame({"onset": [0], "duration": [1], "trial_type": ["a"]})] * 12
    with pytest.raises(InputError, match="natural order"):
        run.open_data(Source(images=paths, events=events))
    participants = pd.DataFrame({"participant_id": range(12), "label": LABELS})
    assert list(run.open_data(Source(images=paths, participants=participants)).labels) == LABELS
    with pytest.raises(InputError, match="in memory have none"):
        run.open_data(Source(images=maps(), participants=participants))


def test_a_single_value_stands_for_a_list():
    assert Analysis(k=np.int64(10), selectors="sieve", classes=np.array([1, 2])) == Analysis(
        k=[10], selectors=["sieve"], classes=["1", "2"]
    )
    source = Source(images="folder/bold.nii", confounds=None, cleaning=Cleaning(high_pass=128))
    assert repr(Analysis(data=source, k=10)) == (
        "Analysis(data=Source(images=['bold.nii'], cleaning=Cleaning(high_pass=128.0)), k=[10])"
    )


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Analysis(k=0), "k = 0: it must be at least 1"),
        (lambda: Analysis(k=2.5), "k = 2.5: it must be a whole number"),
        (lambda: Analysis(selector="anova"), "Did you mean selectors"),
        (lambda: Analysis(permutations=9), "belongs in protocol=Protocol"),
        (lambda: run.run(Source()), "takes an Analysis"),
        (lambda: Analysis(data="bold.nii"), "it must be a Source"),
        (lambda: Analysis(data={"tr": -1}), "data.tr = -1: it must be above 0"),
        (lambda: Source(kind="map"), "it must be 'series' or 'maps'"),
        (lambda: Source(images=np.zeros((4, 4, 4))), "needs its affine"),
        (lambda: Source(mask=nib.Nifti1Image(np.ones(SHAPE), None)), "no affine"),
        (lambda: Source(labels=3), "a file or a DataFrame"),
        (lambda: setattr(Source(), "tr", 2), "replace"),
    ],
)
def test_bad_settings_are_explained(make, message):
    with pytest.raises(InputError, match=message):
        make()
