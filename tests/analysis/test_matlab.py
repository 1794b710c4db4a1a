"""Reading some fields of a struct gives what reading all of them does."""

import struct

import numpy as np
import pytest
from scipy.io import loadmat, savemat

from voxelsieve.analysis.files.matlab import read_mat

VARIABLES = {
    "before": np.arange(3),
    "SPM": {"xY": {"P": "scan.nii"}, "xCon": {"name": "a - b", "c": [1.0, -1.0]}, "Sess": np.eye(3), "xX": "odd"},
    "runs": np.array([(1, "a"), (2, "b")], [("xY", object), ("xX", object)]),
    "nothing": {},
}


@pytest.mark.parametrize("compressed", [False, True])
def test_only_the_fields_asked_for_are_filled(tmp_path, compressed):
    savemat(tmp_path / "SPM.mat", VARIABLES, do_compression=compressed)
    whole = loadmat(tmp_path / "SPM.mat", simplify_cells=True)
    part = read_mat(tmp_path / "SPM.mat", fields=("xCon", "xX"))
    assert list(part["SPM"]) == list(whole["SPM"])
    np.testing.assert_equal(part["SPM"]["xCon"], whole["SPM"]["xCon"])
    assert part["SPM"]["xX"] == "odd"
    assert np.size(part["SPM"]["xY"]) == np.size(part["SPM"]["Sess"]) == 0
    assert [(np.size(run["xY"]), run["xX"]) for run in part["runs"]] == [(0, "a"), (0, "b")]
    assert part["before"].tolist() == [0, 1, 2]


def test_a_field_that_misstates_its_size_is_still_read(tmp_path):
    path = tmp_path / "SPM.mat"
    savemat(path, {"SPM": VARIABLES["SPM"]})
    data = bytearray(path.read_bytes())
    first_field = data.index(struct.pack("<I", 14), 136)
    data[first_field + 4] += 8
    path.write_bytes(data)
    assert read_mat(path, fields=("xCon",))["SPM"]["xCon"]["name"] == "a - b"
