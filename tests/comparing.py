"""Comparing results value by value, whatever fields they have."""

import dataclasses

import numpy as np
import pandas as pd
from numpy.testing import assert_array_equal, assert_equal


def assert_same(actual, expected, path="results"):
    """Every value, with its type, shape and order. A failure gives the path of the first that differs."""
    if dataclasses.is_dataclass(expected):
        assert type(actual) is type(expected), path
        for field in dataclasses.fields(expected):
            assert_same(getattr(actual, field.name), getattr(expected, field.name), f"{path}.{field.name}")
    elif isinstance(expected, pd.DataFrame):
        pd.testing.assert_frame_equal(actual, expected, check_exact=True, check_column_type=False, obj=path)
    elif isinstance(expected, np.ndarray):
        assert_array_equal(actual, expected, err_msg=path, strict=True)
    elif isinstance(expected, dict):
        assert list(actual) == list(expected), path
        for key in expected:
            assert_same(actual[key], expected[key], f"{path}[{key!r}]")
    elif isinstance(expected, tuple | list):
        assert type(actual) is type(expected) and len(actual) == len(expected), path
        for index, item in enumerate(expected):
            assert_same(actual[index], item, f"{path}[{index}]")
    elif isinstance(expected, float):
        assert isinstance(actual, float), path
        assert_equal(actual, expected, err_msg=path)
    else:
        assert actual == expected, path
