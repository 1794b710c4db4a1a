"""What the values of masks, atlases and tables can mean, and the questions where they can mean two things."""

import numpy as np
import pandas as pd
import pytest
from making import AFFINE, SHAPE, save_image, save_table, subject_maps
from numpy.testing import assert_array_equal

from voxelsieve.analysis.core.errors import InputError, Question
from voxelsieve.analysis.data.missing import read_class_labels, read_numbers
from voxelsieve.analysis.data.source import Source
from voxelsieve.analysis.importing.given_masks import mask_from_file
from voxelsieve.analysis.importing.plan import make_plan
from voxelsieve.analysis.results.description import Analysis
from voxelsieve.analysis.run import make_study, open_data
from voxelsieve.analysis.space.atlas import load_regions
from voxelsieve.analysis.space.grid import Grid
from voxelsieve.analysis.space.region_names import read_region_names

X, Y, Z = np.indices((20, 20, 20))
BLOB = np.exp(-((X - 9.3) ** 2 + (Y - 9.8) ** 2 + (Z - 10.1) ** 2) / 20)
BLOB /= BLOB.max()
BALL = BLOB > 0.05
PARCELS = (1 + X // 4 + 5 * (Y // 4) + 25 * (Z // 5)) * (X % 19 > 0)  # 1 to 100
GRID = Grid.from_mask(np.ones(X.shape, bool), AFFINE)
COARSE = np.rint(88 * BLOB)[::2, ::2, ::2].repeat(2, 0).repeat(2, 1).repeat(2, 2)


def read_mask(folder, values, **settings):
    notices = []
    return mask_from_file(save_image(folder / "mask.nii", values), GRID, Source(**settings), notices), notices


MASKS = {
    "255": (255 * BALL, BALL, None),
    "NaN around": (np.where(BALL, 1, np.nan), BALL, None),
    "minus one": (-1.0 * BALL, BALL, None),
    "one small value": (1e-5 * BALL, BALL, None),
    "residue of resampling": (BALL + 1e-7 * X, BALL, None),
    "probabilities": (BLOB, BLOB >= 0.5, "cut at 0.5"),
    "probabilities that ring": (1.1 * BLOB - 0.04, 1.1 * BLOB - 0.04 >= 0.5, "cut at 0.5"),
    "percent below 100": (np.rint(88 * BLOB), np.rint(88 * BLOB) >= 50, "percentages, cut at 50"),
    "percent in fractions": (70 * BLOB, 70 * BLOB >= 50, "percentages, cut at 50"),
    "bytes": (np.rint(255 * BLOB), np.rint(255 * BLOB) >= 128, "cut at 127.5"),
    "100 parcels": (PARCELS, PARCELS > 0, "not 0"),
    "255 as a code": (np.where(PARCELS == 100, 255, PARCELS), PARCELS > 0, "not 0"),
    "left and right": (BALL * (1 + (X > 9)), BALL, "not 0"),
    "hippocampus and amygdala": (BALL * np.where(X > 9, 53, 18), BALL, "not 0"),
    "any reading": (BALL * np.where(X > 9, 100, 50), BALL, "not 0"),
}


@pytest.mark.parametrize("case", MASKS)
def test_a_mask_with_one_meaning_is_read_and_the_reading_is_shown(case, tmp_path):
    values, expected, reading = MASKS[case]
    mask, notices = read_mask(tmp_path, values)
    assert_array_equal(mask, expected)
    if reading:
        assert reading in notices[0] and f"{expected.sum():,} voxels" in notices[0]
    else:
        assert not notices


DOUBTFUL_MASKS = {
    "low percent or counts": (np.rint(30 * BLOB), "peak", np.rint(30 * BLOB) >= 15),
    "small weights": (0.3 * BLOB, "peak", BLOB >= 0.5),
    "thresholded t": (BALL * (3 + 4 * BLOB), "nonzero", BALL),
    "signed weights": (BALL * (X - 9.5) / 10, "positive", BALL & (X > 9)),
    "minus one around": (2.0 * BALL - 1, "positive", BALL),
    "quarters": (25 * np.rint(4 * BLOB), "percent", np.rint(4 * BLOB) >= 2),
    "percent from a coarser grid": (COARSE, "percent", COARSE >= 50),
    "bytes below 255": (np.rint(200 * BLOB), "0-255", np.rint(200 * BLOB) >= 128),
    "an extracted brain": (BALL * np.rint(100 + 155 * BLOB), "nonzero", BALL),
}


@pytest.mark.parametrize("case", DOUBTFUL_MASKS)
def test_a_mask_with_two_meanings_is_asked_about(case, tmp_path):
    values, meant, expected = DOUBTFUL_MASKS[case]
    with pytest.raises(Question, match=r"mask\.nii") as asked:
        read_mask(tmp_path, values)
    (words,) = (words for words, answer in asked.value.answers.items() if answer == {"mask_values": meant})
    assert f"({expected.sum():,} voxels)" in words
    assert_array_equal(read_mask(tmp_path, values, mask_values=meant)[0], expected)


def region_names(folder, values, table=None, scale=None, **how):
    if table:
        (folder / "atlas.txt").write_text(table)
    regions, _ = load_regions(str(save_image(folder / "atlas.nii", values, **how)), GRID, scale=scale)
    return regions.names_at(np.array([[0, 0, 0], [6, 10, 10], [12, 10, 10]])).tolist()


HALVES = np.stack([BLOB * (X <= 9), BLOB * (X > 9)], axis=-1)
ATLASES = {
    "negative codes": (BALL * np.where(X > 9, 4, -4), "-4 West\n4 East"),
    "minus one around": (np.where(BALL, 1 + (X > 9), -1), "1 West\n2 East"),
    "NaN around": (np.where(BALL, 1 + (X > 9), np.nan), "0 Unknown\n1 West\n2 East"),
    "a table from 0": (BALL * (1 + (X > 9)), "0 West\n1 East"),
    "volumes from 0": (HALVES, "0 West\n1 East"),
    "percent": (np.rint(80 * HALVES), "1 West\n2 East"),
    "bytes": (np.rint(255 * HALVES / HALVES.max()), "1 West\n2 East"),
    "weights": (0.004 * HALVES, "1 West\n2 East"),
    "numbered masks": ((HALVES > 0.05) * [1, 2], "1 West\n2 East"),
}


@pytest.mark.parametrize("case", ATLASES)
def test_atlases_of_any_values(case, tmp_path):
    assert region_names(tmp_path, *ATLASES[case]) == ["unlabelled", "West", "East"]


def test_long_codes_stay_apart(tmp_path):
    codes = BALL * (2**24 + (X > 9))
    assert region_names(tmp_path, codes, dtype=np.float64)[1:] == ["Region 16777216", "Region 16777217"]


def test_an_atlas_of_low_percentages_or_of_counts_is_asked_about(tmp_path):
    with pytest.raises(Question, match="reach 30"):
        region_names(tmp_path, np.rint(30 * HALVES))
    assert region_names(tmp_path, np.rint(30 * HALVES), scale="percent")[1] == "unlabelled"
    assert region_names(tmp_path, np.rint(30 * HALVES), scale="peak")[1] == "Region 1"


@pytest.mark.parametrize("values", [np.rint(88 * BLOB), 0.05 * BLOB, BALL * (1 + 0.08 * (X > 9))])
def test_one_regions_probabilities_are_no_atlas(values, tmp_path):
    with pytest.raises(InputError, match="as the mask"):
        region_names(tmp_path, values)


AREAS = {17: "Brodmann area 17", 18: "Brodmann area 18"}
TABLES = {
    "names end in their value": ("17 Brodmann area 17\n18 Brodmann area 18", AREAS),
    "under a header": ("index name\n17 Brodmann area 17\n18 Brodmann area 18", AREAS),
    "tabs": ("17\tBrodmann area 17\t1\n18\tBrodmann area 18\t2", AREAS),
    "FreeSurfer": ("# No. Name\n17 Brodmann area 17 1 2 3 0\n18 Brodmann area 18  4 5 6 0", AREAS),
    "no opacity": ("17 Brodmann area 17 1 2 3\n18 Brodmann area 18 4 5 6", AREAS),
    "Workbench": ("Brodmann area 17\n17 1 2 3 255\nBrodmann area 18\n18 1 2 3 255\n", AREAS),
    "FSLeyes": ("17 0.1 0.2 0.3 Brodmann area 17\n18 0.1 0.2 0.3 Brodmann area 18", AREAS),
    "ITK-SNAP": ('17 255 0 0 1 1 1 "Brodmann area 17"\n18 0 255 0 1 1 1 "Brodmann area 18"', AREAS),
    "pandas": (",ROI Label,ROI Name\n0,17,Brodmann area 17\n1,18,Brodmann area 18", AREAS),
    "AAL3": (
        "1 Precentral_L\n116 Vermis_6 116\n117 Vermis_7 117",
        {1: "Precentral_L", 116: "Vermis_6", 117: "Vermis_7"},
    ),
    "MRIcron": ("1 Precentral_L 2001\n2 Frontal pole 2002", {1: "Precentral_L", 2: "Frontal pole"}),
    "SPM": ("FAG Precentral_L 2001\nFAD Precentral_R 2002", {2001: "Precentral_L", 2002: "Precentral_R"}),
    "commas in names": ("1 Insula\n2 Cingulate, anterior", {1: "Insula", 2: "Cingulate, anterior"}),
    "sides apart": ("id,label,hemisphere\n1,insula,L\n2,insula,R", {1: "insula L", 2: "insula R"}),
}


@pytest.mark.parametrize("case", TABLES)
def test_region_names_are_whole(case, tmp_path):
    (tmp_path / "names.txt").write_text(TABLES[case][0])
    assert read_region_names(tmp_path / "names.txt") == TABLES[case][1]


@pytest.mark.parametrize(("text", "cause"), [("West\nEast", "label values"), ("1 West\n1 East", "two names")])
def test_names_never_go_by_row(text, cause, tmp_path):
    (tmp_path / "names.txt").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_region_names(tmp_path / "names.txt")


AGES = [23, 31, 45, 28, 52, 37, 61, 19]
RATINGS = [1, 2, 3, 4, 5, 2, 3, 4]


@pytest.mark.parametrize(
    ("others", "code"),
    [
        *((AGES, code) for code in ("-9999", "999", "-1", "99", "999.9", "-9", "888", "1e+30")),
        (RATINGS, "9"),
        ([0, 1] * 5, "-1"),
        ([0.2, -1.3, 0.8, -0.4, 1.9], "-99"),
        ([5, 5], "-9999"),
    ],
)
def test_a_code_for_missing_is_asked_about(others, code):
    cells = pd.Series([code, *map(str, others)])
    with pytest.raises(Question, match=r"a\.csv: 'Score' holds") as asked:
        read_numbers(cells, "Score", "a.csv", Source())
    missing, real = (Source(**answer) for answer in asked.value.answers.values())
    assert_array_equal(read_numbers(cells, "score", "a.csv", missing), [np.nan, *others])
    assert_array_equal(read_numbers(cells, "score", "a.csv", real), [float(code), *others])
    with pytest.raises(Question):
        read_numbers(cells, "another", "a.csv", missing)


def test_ordinary_columns_raise_no_question():
    rng = np.random.default_rng(0)
    columns = [[-1, 1] * 5, [-1, 0, 1] * 4, [*range(-3, 4)], [*range(11)], [*range(90, 100)], [99] * 6]
    for _ in range(20):
        columns += [rng.normal(100, 15, 30).round(), rng.normal(0, 4, 30).round(), rng.normal(size=30).round(1)]
        columns += [rng.integers(18, 90, 30), rng.normal(900, 100, 30).round(), rng.integers(0, 11, 30)]
    for column in columns:
        assert_array_equal(read_numbers(pd.Series(column), "score", "a.csv", Source()), column)


def test_what_is_no_number_is_missing_among_scores_and_refused_among_times():
    cells = pd.Series(["1,5", "NaN", "NA", ".", "inf", "#DIV/0!", "#N/A"])
    assert_array_equal(read_numbers(cells, "score", "a.csv", Source()), [1.5, *[np.nan] * 6])
    with pytest.raises(InputError, match="'inf' in row 5"):
        read_numbers(cells, "onset", "a.csv", Source(), scores=False)
    with pytest.raises(InputError, match="thousands"):
        read_numbers(pd.Series(["950", "1,234", "870"]), "score", "a.csv", Source())


@pytest.mark.parametrize("label", ["NaN", "#REF!", "-9999"])
def test_a_failed_number_is_no_condition(label):
    assert list(read_class_labels(pd.Series(["-1", "1", "99"]), "group", "a.csv", Source())) == ["-1", "1", "99"]
    cells = pd.Series(["1", "2", label])
    with pytest.raises(Question, match=label):
        read_class_labels(cells, "group", "a.csv", Source())
    assert list(read_class_labels(cells, "group", "a.csv", Source(missing_values=label))) == ["1", "2", ""]


def maps_with(folder, **columns):
    subject_maps(folder, n=10)
    images = [f"map_{number + 1}.nii" for number in range(10)]
    return Source(labels=save_table(folder / "maps.tsv", image=images, subject=list("ABCDEFGHIJ"), **columns))


@pytest.mark.parametrize("how", ["continuous", "median_split"])
def test_scores_that_are_missing_leave_their_samples_out(how, tmp_path):
    source = maps_with(tmp_path, label=[-9999, "#VALUE!", *AGES]).replace(**{how: True})
    with pytest.raises(Question, match="-9999 in 1 row"):
        make_plan(source)
    labels = make_plan(source.replace(missing_values=-9999)).samples["label"].tolist()
    assert labels[:2] == ["", ""] and all(labels[2:])
    if how == "median_split":
        assert labels.count("high") == 4


def test_subjects_without_a_covariate_are_named_and_can_be_left_out(tmp_path):
    source = maps_with(tmp_path, label=list("ab") * 5, age=[999, "NA", *AGES])
    mask = save_image(tmp_path / "mask.nii", np.ones(SHAPE))
    source = source.replace(mask=str(mask))

    def study_of(source):
        return make_study(Analysis(data=source, protocol={"covariates": "age"}), open_data(source))

    for doubt in ("999 in 1 row", "subject A, subject B"):
        with pytest.raises(Question, match=doubt) as asked:
            study_of(source)
        source = source.replace(**next(iter(asked.value.answers.values())))
    study = study_of(source)
    assert_array_equal(study.covariates.numbers[study.design.codes >= 0, 0], AGES)
