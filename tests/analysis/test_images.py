"""Images as analysts really have them."""

import gzip
import json
import shutil

import nibabel as nib
import numpy as np
import pytest
from making import AFFINE, MARKER, SHAPE, analyse, event_runs, labelled_runs, save_image, save_table, subject_maps
from nibabel.eulerangles import euler2mat
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import savemat

from voxelsieve.analysis.core.errors import InputError
from voxelsieve.analysis.data.source import Source
from voxelsieve.analysis.files.images import ImageFile
from voxelsieve.analysis.importing.plan import make_plan
from voxelsieve.analysis.run import open_data, save

STACK = np.random.default_rng(0).uniform(100, 200, (*SHAPE, 8)).astype(np.float32)
BOX = np.zeros(SHAPE)
BOX[1:5, 4:9, 5:8] = 1


def stack_source(path, **more):
    return Source(
        images=[path], labels=save_table(path.parent / "labels.tsv", label=list("ab") * 4, subject=range(8)), **more
    )


def mask_of(dataset):
    return dataset.grid.columns >= 0


def big_endian(data, affine):
    return nib.Nifti1Image(data, affine, nib.Nifti1Header(endianness=">"))


def scaled_integers(data, affine):
    return nib.Nifti1Image(data, affine, dtype=np.int16)


def five_axes(data, affine):
    return nib.Nifti1Image(data[:, :, :, None], affine)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("a.nii", nib.Nifti2Image),
        ("a.nii.gz", big_endian),
        ("a.hdr", nib.Nifti1Pair),
        ("a.img.gz", nib.Nifti1Pair),
        ("a.mgz", nib.MGHImage),
        ("a.nii", scaled_integers),
        ("A.NII", nib.Nifti1Image),
        ("données de l'été/a b.nii", five_axes),
    ],
)
def test_every_format_gives_the_same_data(name, kind, tmp_path):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    nib.save(kind(STACK, AFFINE), tmp_path / name)
    dataset = open_data(stack_source(tmp_path / name))
    assert_allclose(dataset.values.T, STACK[tuple(dataset.grid.ijk.T)], atol=2e-3)
    assert_allclose(dataset.grid.affine, AFFINE, atol=1e-4)
    assert dataset.n_voxels == 960


@pytest.mark.parametrize(
    ("values", "how", "notice"),
    [
        (BOX, {"affine": AFFINE + 1e-5 * np.eye(4, k=1)}, None),
        (BOX, {"orientation": "PIL"}, None),
        (BOX[..., None] * 255, {}, None),
        (np.where(BOX, 1, np.nan), {}, None),
        (0.3 + 0.5 * BOX, {}, "cut at 0.5"),
        (
            BOX.repeat(2, 0),
            {"affine": AFFINE @ [[0.5, 0, 0, -0.25], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]},
            "resampled",
        ),
    ],
)
def test_masks(values, how, notice, tmp_path):
    mask = save_image(tmp_path / "mask.nii", values, **how)
    dataset = open_data(stack_source(save_image(tmp_path / "a.nii", STACK), mask=str(mask)))
    assert_array_equal(mask_of(dataset), BOX > 0)
    assert [notice in text for text in dataset.notices] == [True] * bool(notice)


def test_maps_in_other_orientations_and_on_other_grids(tmp_path):
    source = subject_maps(tmp_path)
    clean = open_data(source)
    save_image(tmp_path / "map_3.nii", nib.load(tmp_path / "map_3.nii").get_fdata(), orientation="SLP")
    assert_array_equal(open_data(source).values, clean.values)
    finer = AFFINE @ np.diag([0.5, 0.5, 0.5, 1])
    save_image(tmp_path / "map_4.nii", np.indices((20, 24, 16))[0] + 1.0, finer)
    mixed = open_data(source)
    assert_allclose(mixed.values[3], 2 * mixed.grid.ijk[:, 0] + 1)
    assert mixed.notices[0].startswith("Images resampled") and mixed.notices[0].endswith(": 1.")


@pytest.mark.parametrize("role", ["map_4.nii", "mask", "atlas"])
def test_an_image_that_barely_overlaps_is_refused(role, tmp_path):
    source, far = subject_maps(tmp_path), AFFINE + 500 * np.eye(4, k=3)
    path = save_image(tmp_path / (role if "." in role else f"{role}.nii"), np.ones(SHAPE), far)
    with pytest.raises(InputError, match=rf"{path.name}.*barely overlaps"):
        open_data(source if "." in role else source.replace(**{role: str(path)}))


@pytest.mark.parametrize("smoothing", [None, 15])
def test_voxels_that_are_missing_in_one_class_are_not_a_signal(smoothing, tmp_path):
    data = STACK.copy()
    data[2, 2, 2, ::2], data[5, 5, 5, ::2] = np.nan, 0
    dataset = open_data(stack_source(save_image(tmp_path / "a.nii", data), smoothing=smoothing))
    assert dataset.n_voxels == 958 and not mask_of(dataset)[2, 2, 2]
    assert dataset.values.min() >= 100


def test_a_single_slice_and_the_background_of_a_raw_series(tmp_path):
    source = labelled_runs(tmp_path)
    for path in source.images:
        data = nib.load(path).get_fdata()
        data[6:] /= 50
        save_image(path, data)
    assert open_data(source).n_voxels == 6 * 12 * 8
    for path in source.images:
        save_image(path, nib.load(path).get_fdata()[:, :, 7:])
    assert analyse(source, k=[1]).dataset.n_voxels == 120


@pytest.mark.parametrize(
    ("sform_code", "qform_code", "flip", "certain"),
    [(1, 1, 1, True), (1, 1, -1, False), (0, 1, 1, True), (0, 0, 1, False), (2, 0, 1, True)],
)
def test_forms_and_the_certainty_of_sides(sform_code, qform_code, flip, certain, tmp_path):
    image = nib.Nifti1Image(STACK, None)
    image.set_qform(AFFINE @ np.diag([flip, 1, 1, 1]) + 3 * np.eye(4, k=3), qform_code)
    image.set_sform(AFFINE, sform_code)
    image.header.set_slope_inter(2, 1)
    nib.save(image, tmp_path / "a.nii")
    results = analyse(stack_source(tmp_path / "a.nii"), k=[3])
    assert results.dataset.grid.geometry.sides_certain == certain
    assert any("Left and right" in notice for notice in results.notices) != certain
    save(results, tmp_path / "out")
    original = nib.load(tmp_path / "a.nii")
    for name, dtype in (("masks/anova_k3.nii.gz", np.uint8), ("maps/anova_scores.nii.gz", np.float32)):
        written = nib.load(tmp_path / "out" / name)
        assert (written.get_data_dtype(), written.dataobj.slope) == (dtype, 1)
        assert_allclose(written.affine, original.affine)
        assert (written.header["sform_code"], written.header["qform_code"]) == (
            sform_code or qform_code,
            qform_code or sform_code,
        )
        assert_allclose(
            written.get_qform(),
            original.get_qform() if qform_code else original.affine if sform_code else written.get_qform(),
        )


def test_an_oblique_scan_is_exported_on_its_own_grid(tmp_path):
    turn = nib.affines.from_matvec(euler2mat(0.3, 0.1, -0.2)) @ AFFINE
    save(analyse(labelled_runs(tmp_path, affine=turn), k=[1]), tmp_path / "out")
    mask = nib.load(tmp_path / "out/masks/anova_k1.nii.gz")
    assert mask.get_fdata()[MARKER] == 1
    assert_allclose(mask.affine, turn, atol=1e-4)


def set_header_tr(source, tr, unit):
    for path in source.images:
        image = nib.load(path)
        image.header["pixdim"][4] = tr
        image.header.set_xyzt_units("mm", unit)
        nib.save(nib.Nifti1Image(image.get_fdata(dtype=np.float32), image.affine, image.header), path)


@pytest.mark.parametrize(
    ("tr", "unit", "cause"),
    [(2000, "sec", "believable TR"), (0, "sec", "believable TR"), (1, "unknown", "Check the TR")],
)
def test_the_tr_comes_from_the_analyst_the_sidecar_or_the_header(tr, unit, cause, tmp_path):
    source = event_runs(tmp_path, 2)
    set_header_tr(source, 2000, "msec")
    assert make_plan(source).runs[0].tr == 2
    set_header_tr(source, tr, unit)
    with pytest.raises(InputError, match=cause):
        make_plan(source)
    (tmp_path / "task-x_bold.json").write_text(json.dumps({"RepetitionTime": 2.1}))
    assert make_plan(source).runs[1].tr == 2.1
    assert make_plan(source.replace(tr=2.2)).runs[1].tr == 2.2


@pytest.mark.parametrize(
    ("code", "name", "mni"),
    [
        (1, "sub-1_run-{}", False),
        (2, "sub-1_run-{}", False),
        (4, "r{}", True),
        (2, "sub-1_run-{}_space-MNI152NLin6Asym", True),
    ],
)
def test_only_mni_data_gets_region_names(code, name, mni, tmp_path):
    source = event_runs(tmp_path, 2, name, code=code)
    assert bool(open_data(source).regions) == mni
    if not mni:
        with pytest.raises(InputError, match="--space mni"):
            open_data(source.replace(atlas="AAL"))


def test_natural_order_undoes_a_glob_but_keeps_the_analysts_own(tmp_path):
    subject_maps(tmp_path, 12)
    globbed, table = sorted(tmp_path.glob("map_*.nii")), save_table(tmp_path / "t.tsv", label=list("ab") * 6)
    assert make_plan(Source(images=globbed, labels=table)).samples["image"].tolist() == [
        f"map_{n}.nii" for n in range(1, 13)
    ]
    own = globbed[::-1]
    assert make_plan(Source(images=own, labels=table)).samples["image"].tolist() == [path.name for path in own]


def test_events_are_paired_with_runs_by_name(tmp_path):
    source = event_runs(tmp_path)
    renamed = [path.rename(str(path).replace("run-", "run-0")) for path in source.events]
    plan = make_plan(source.replace(events=renamed[::-1]))
    assert [run.timing.name for run in plan.runs] == list(map(str, renamed))


def test_copies_are_refused(tmp_path):
    runs, maps = labelled_runs(tmp_path), subject_maps(tmp_path)
    with pytest.raises(InputError, match="listed twice"):
        open_data(runs.replace(images=[*runs.images[:2], runs.images[0]]))
    shutil.copy(runs.images[0], runs.images[2])
    shutil.copy(tmp_path / "map_1.nii", tmp_path / "map_9.nii")
    for source, names in ((runs, r"run1.*run3"), (maps, r"map_1.*map_9")):
        with pytest.raises(InputError, match=names + ".*identical"):
            open_data(source)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda data: data[:-3000],
        lambda data: b"",
        lambda data: b"not an image" * 50,
        lambda data: gzip.compress(gzip.decompress(data)[:-10]),
        lambda data: data[:9000] + bytes([data[9000] ^ 1]) + data[9001:],
    ],
)
def test_a_broken_image_is_named(spoil, tmp_path):
    source = labelled_runs(tmp_path)
    source.images[1].write_bytes(spoil(source.images[1].read_bytes()))
    with pytest.raises(InputError, match=r"run2\.nii\.gz"):
        open_data(source)


def test_an_ambiguous_kind_is_asked_about(tmp_path):
    source = stack_source(save_image(tmp_path / "a.nii", STACK))
    save_table(source.labels[0], label=list("ab") * 4, run=np.arange(8) // 4)
    with pytest.raises(InputError, match="--kind"):
        open_data(source)
    assert open_data(source.replace(kind="maps")).fits == ()


@pytest.mark.parametrize(
    ("shape", "cause"), [((500, 500, 500, 9000), "GB of memory is free"), ((4, 4, 4, 30_000), "the limit is 20,000")]
)
def test_what_cannot_fit_is_refused_from_the_header(shape, cause, tmp_path, monkeypatch):
    header = nib.Nifti1Header()
    header.set_data_shape(shape)
    header["vox_offset"] = 352
    (tmp_path / "huge.nii").write_bytes(header.binaryblock + bytes(4))
    monkeypatch.setattr("voxelsieve.analysis.files.images.ImageFile._check", lambda *_: None)
    monkeypatch.setattr("voxelsieve.analysis.files.images.ImageFile.blocks", None)
    labels = save_table(tmp_path / "t.tsv", label=list("ab") * (shape[3] // 2))
    with pytest.raises(InputError, match=cause):
        open_data(Source(images=[tmp_path / "huge.nii"], labels=labels, kind="series"))


def test_bzip2(tmp_path):
    assert_array_equal(np.stack(list(ImageFile(save_image(tmp_path / "a.nii.bz2", STACK)).volumes()), axis=3), STACK)


def save_afni(stem, stored, scales):
    """A BRIK and its HEAD, with a TR of 1,500 ms. AFNI's x and y run to the left and the back."""
    attributes = {
        "DATASET_RANK": [3, stored.shape[3]],
        "DATASET_DIMENSIONS": stored.shape[:3],
        "BRICK_TYPES": [1] * stored.shape[3],
        "BRICK_FLOAT_FACS": scales,
        "DELTA": [-12.0, -12.0, 12.0],
        "IJK_TO_DICOM_REAL": (AFFINE[:3] * [[-1], [-1], [1]]).ravel(),
        "TAXIS_NUMS": [stored.shape[3], 0, 77001],
        "TAXIS_FLOATS": [0.0, 1500.0],
    }
    parts = []
    for name, values in attributes.items():
        kind = "float" if isinstance(values[0], float) else "integer"
        parts.append(f"type = {kind}-attribute\nname = {name}\ncount = {len(values)}\n{' '.join(map(str, values))}\n")
    for name, text in (("BYTEORDER_STRING", "LSB_FIRST"), ("TEMPLATE_SPACE", "ORIG")):
        parts.append(f"type = string-attribute\nname = {name}\ncount = {len(text) + 1}\n'{text}~\n")
    stem.with_suffix(".HEAD").write_text("\n" + "\n".join(parts))
    stem.with_suffix(".BRIK.gz").write_bytes(gzip.compress(stored.astype("<i2").tobytes(order="F")))
    return stem.with_suffix(".HEAD"), stem.with_suffix(".BRIK.gz")


def test_afni_scales_each_volume_by_itself(tmp_path):
    stored, scales = STACK.astype(np.int16), np.linspace(0.5, 4, 8)
    head, brik = save_afni(tmp_path / "a+orig", stored, scales)
    dataset = open_data(stack_source(head).replace(images=[brik, head]))
    assert_allclose(dataset.values.T, (stored * scales)[tuple(dataset.grid.ijk.T)])
    assert_allclose(dataset.grid.affine, AFFINE)
    assert ImageFile(head).tr == 1.5 and dataset.grid.geometry.sides_certain
    brik.unlink()
    with pytest.raises(InputError, match=r"Put a\+orig\.BRIK beside it"):
        ImageFile(head)


def patch_header(path, **fields):
    """Change fields of a saved header, past nibabel's checks."""
    content = bytearray(path.read_bytes())
    header = np.frombuffer(content, nib.nifti1.header_dtype, count=1)
    for name, value in fields.items():
        header[name] = value
    path.write_bytes(content)
    return path


@pytest.mark.parametrize(
    "fields", [{"quatern_b": 0.7072, "quatern_c": 0.7072}, {"qoffset_x": np.nan}, {"srow_x": 0}, {"xyzt_units": 63}]
)
def test_one_sound_form_places_the_image(fields, tmp_path):
    geometry = ImageFile(patch_header(save_image(tmp_path / "a.nii", STACK), **fields)).geometry
    exported = geometry.image(BOX)
    assert_allclose([geometry.affine, exported.get_sform(), exported.get_qform()], [AFFINE] * 3)
    assert geometry.sides_certain


def test_toffset_starts_the_clock_unless_a_sidecar_does(tmp_path):
    events = save_table(tmp_path / "events.tsv", onset=[0, 6], duration=2, trial_type=["a", "b"])
    image = patch_header(save_image(tmp_path / "a.nii", STACK, tr=2000), toffset=1500, xyzt_units=18)
    assert make_plan(Source(images=image, events=events)).samples["time"].tolist()[:2] == [1.5, 3.5]
    (tmp_path / "a.json").write_text('{"StartTime": 0}')
    assert make_plan(Source(images=image, events=events)).samples["time"].tolist()[:2] == [0, 2]


def test_spms_matrices_beside_a_4d_file(tmp_path):
    path, moved = save_image(tmp_path / "a.nii", STACK), nib.affines.from_matvec(np.eye(3), [5, 0, 0]) @ AFFINE
    matrices = np.dstack([moved @ nib.affines.from_matvec(np.eye(3), [-1, -1, -1])] * 8)
    savemat(tmp_path / "a.mat", {"mat": matrices})
    assert_allclose(ImageFile(path).geometry.affine, moved)
    assert tmp_path / "a.mat" in ImageFile(path).files
    matrices[..., 0] = 0  # Realigning leaves the first volume where the header has it.
    savemat(tmp_path / "a.mat", {"mat": matrices})
    with pytest.raises(InputError, match=r"a\.nii: it was realigned but not resliced.* 5 mm"):
        ImageFile(path)
    savemat(tmp_path / "a.mat", {"onsets": [1, 2]})
    assert_allclose(ImageFile(path).geometry.affine, AFFINE)


def test_a_link_without_its_content_is_named(tmp_path):
    (tmp_path / "a.nii").symlink_to(tmp_path / "annex" / "a.nii")
    with pytest.raises(InputError, match="DataLad"):
        ImageFile(tmp_path / "a.nii")
