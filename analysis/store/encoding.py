"""How each type of value is written to JSON and arrays, and read back. `layout.py` says which values there are.

A value is known by its path in the JSON, such as `evaluations/0/predicted`. That path names it in error messages
and, if it is an array, in the npz file.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, TypeAlias, get_args
from urllib.parse import quote

import numpy as np
import pandas as pd
from pydantic import ValidationError

from ..core.arrays import Array
from ..core.notices import Notice, NoticeKind, as_notice
from ..core.parameters import Settings, explain

Arrays: TypeAlias = dict[str, Array]


class Encoding(ABC):
    """One type of value."""

    @abstractmethod
    def write(self, value: Any, path: str, arrays: Arrays) -> Any:
        """Return the value's JSON, and add its arrays to `arrays`."""

    @abstractmethod
    def read(self, saved: Any, path: str, arrays: Arrays) -> Any:
        """Return the value, and take its arrays out of `arrays`. Raise a ValueError if it is not as written."""


def _join(path: str, key: str) -> str:
    return f"{path}/{key}".removeprefix("/")


def _join_name(path: str, name: str | int) -> str:
    """A name may be the analyst's own, with any character in it, and the path becomes a file name inside the npz."""
    return _join(path, quote(str(name), safe=""))


def _check_type(saved: Any, expected: type, path: str) -> None:
    if type(saved) is not expected:
        names = {str: "text", int: "a whole number", bool: "true or false", list: "a list"}
        raise ValueError(f"'{path}' should be {names.get(expected, 'a group of entries')}")


def check_keys(saved: Any, expected: Collection[str], path: str) -> None:
    """Refuse a JSON object that lacks one of the expected keys, or has any other."""
    _check_type(saved, dict, path)
    for key in expected:
        if key not in saved:
            raise ValueError(f"'{_join(path, key)}' is missing")
    for key in saved:
        if key not in expected:
            raise ValueError(f"'{_join(path, key)}' is unknown to this version of Voxelsieve")


@dataclass
class Scalar(Encoding):
    """Text, a whole number, or true or false."""

    python_type: type

    def write(self, value: Any, path: str, arrays: Arrays) -> Any:
        return self.python_type(value)

    def read(self, saved: Any, path: str, arrays: Arrays) -> Any:
        _check_type(saved, self.python_type, path)
        return saved


class Number(Encoding):
    """A float. JSON has no NaN or infinity, so those are written as text."""

    def write(self, value: Any, path: str, arrays: Arrays) -> Any:
        if math.isfinite(value):
            return float(value)
        return str(float(value))

    def read(self, saved: Any, path: str, arrays: Arrays) -> Any:
        if type(saved) not in (float, int) and saved not in ("nan", "inf", "-inf"):
            raise ValueError(f"'{path}' should be a number")
        return float(saved)


class OneOf(Encoding):
    """One of a few words."""

    def __init__(self, *choices: str) -> None:
        self.choices = choices

    def write(self, value: Any, path: str, arrays: Arrays) -> Any:
        return self.read(value, path, arrays)

    def read(self, saved: Any, path: str, arrays: Arrays) -> Any:
        if saved not in self.choices:
            raise ValueError(f"'{path}' is {saved!r}, and should be one of: {', '.join(self.choices)}")
        return saved


class Json(Encoding):
    """Anything that JSON can hold, such as a method's parameter. Tuples come back as lists."""

    def write(self, value: Any, path: str, arrays: Arrays) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        return value

    def read(self, saved: Any, path: str, arrays: Arrays) -> Any:
        return saved


class NamedArray(Encoding):
    """An array. The JSON holds its name in the npz file."""

    def write(self, value: Any, path: str, arrays: Arrays) -> Any:
        array = np.asarray(value)
        if array.dtype.hasobject:
            raise TypeError(f"'{path}' holds Python objects, which only a pickle could save")
        arrays[path] = array
        return path

    def read(self, saved: Any, path: str, arrays: Arrays) -> Any:
        _check_type(saved, str, path)
        if saved not in arrays:
            raise ValueError(f"its array '{saved}' is missing from arrays.npz")
        return arrays.pop(saved)


class DataFrame(Encoding):
    """A table. Columns of numbers are arrays; the others are lists in the JSON, with null for a missing value."""

    def write(self, value: Any, path: str, arrays: Arrays) -> Any:
        if not value.columns.is_unique or value.columns.nlevels > 1 or value.index.nlevels > 1:
            raise TypeError(f"'{path}' needs one row of distinct headings, and a flat index")
        index = None
        if value.index.name or not value.index.equals(pd.RangeIndex(len(value))):
            index = self._write_column(value.index, f"{path}/index", arrays)
        columns = [self._write_column(value[name], _join_name(f"{path}/columns", name), arrays) for name in value]
        return {"index": index, "columns": columns}

    def read(self, saved: Any, path: str, arrays: Arrays) -> Any:
        check_keys(saved, ("index", "columns"), path)
        columns = dict(self._read_column(column, f"{path}/columns", arrays) for column in saved["columns"])
        if len({len(cells) for cells in columns.values()}) > 1:
            raise ValueError(f"the columns of '{path}' differ in length")
        table = pd.DataFrame(columns, copy=False)
        if saved["index"] is not None:
            name, cells = self._read_column(saved["index"], f"{path}/index", arrays)
            table.index = pd.Index(cells, name=name)
        return table

    def _write_column(self, column: Any, path: str, arrays: Arrays) -> dict[str, Any]:
        name = JSON.write(column.name, path, arrays)
        if isinstance(column.dtype, np.dtype) and not column.dtype.hasobject:
            return {"name": name, "array": ARRAY.write(column, path, arrays)}
        cells = np.where(column.array.isna(), np.array(None), column.to_numpy(object)).tolist()
        if not isinstance(column.dtype, pd.StringDtype):
            cells = [JSON.write(cell, path, arrays) for cell in cells]
        return {"name": name, "dtype": str(column.dtype), "values": cells}

    def _read_column(self, saved: Any, path: str, arrays: Arrays) -> tuple[str, Any]:
        if "array" in saved:
            check_keys(saved, ("name", "array"), path)
            return saved["name"], ARRAY.read(saved["array"], path, arrays)
        check_keys(saved, ("name", "dtype", "values"), path)
        return saved["name"], pd.Series(saved["values"], dtype=saved["dtype"])


@dataclass
class OrNone(Encoding):
    """A value that may be None, which is written as null."""

    encoding: Encoding

    def write(self, value: Any, path: str, arrays: Arrays) -> Any:
        if value is None:
            return None
        return self.encoding.write(value, path, arrays)

    def read(self, saved: Any, path: str, arrays: Arrays) -> Any:
        if saved is None:
            return None
        return self.encoding.read(saved, path, arrays)


@dataclass
class TupleOf(Encoding):
    """Values of one type, in order."""

    encoding: Encoding

    def write(self, value: Any, path: str, arrays: Arrays) -> Any:
        return [self.encoding.write(item, f"{path}/{index}", arrays) for index, item in enumerate(value)]

    def read(self, saved: Any, path: str, arrays: Arrays) -> Any:
        _check_type(saved, list, path)
        return tuple(self.encoding.read(item, f"{path}/{index}", arrays) for index, item in enumerate(saved))


@dataclass
class DictOf(Encoding):
    """Values of one type, under any names."""

    encoding: Encoding

    def write(self, value: Any, path: str, arrays: Arrays) -> Any:
        return {name: self.encoding.write(item, _join_name(path, name), arrays) for name, item in value.items()}

    def read(self, saved: Any, path: str, arrays: Arrays) -> Any:
        _check_type(saved, dict, path)
        return {name: self.encoding.read(item, _join_name(path, name), arrays) for name, item in saved.items()}


@dataclass
class SettingsGroup(Encoding):
    """Settings, under the names that they have in analysis.toml. Every one is written, and none may be left out."""

    settings_class: type[Settings]

    def write(self, value: Any, path: str, arrays: Arrays) -> Any:
        return value.model_dump(mode="json")

    def read(self, saved: Any, path: str, arrays: Arrays) -> Any:
        try:
            settings = self.settings_class.model_validate(saved)
        except ValidationError as error:
            raise ValueError(str(explain(error, path))) from None
        self._check_complete(settings, saved, path)
        return settings

    def _check_complete(self, settings: Settings, saved: Any, path: str) -> None:
        """Today's default for a missing setting need not be what the results were made with."""
        check_keys(saved, type(settings).model_fields, path)
        for name, value in settings:
            if isinstance(value, Settings):
                self._check_complete(value, saved[name], _join(path, name))


class NoticeText(Encoding):
    """A notice, with its kind and its hint if it has them."""

    def write(self, value: Any, path: str, arrays: Arrays) -> Any:
        notice = as_notice(value)
        return {"text": notice.text, "kind": notice.kind, "hint": notice.hint}

    def read(self, saved: Any, path: str, arrays: Arrays) -> Any:
        check_keys(saved, ("text", "kind", "hint"), path)
        return Notice(
            TEXT.read(saved["text"], f"{path}/text", arrays),
            OrNone(OneOf(*get_args(NoticeKind))).read(saved["kind"], f"{path}/kind", arrays),
            TEXT.read(saved["hint"], f"{path}/hint", arrays),
        )


class Field:
    """One entry of a record: its key in the file, its type, and the Python attribute if that has another name."""

    def __init__(self, key: str, encoding: Encoding, attribute: str | None = None) -> None:
        self.key = key
        self.encoding = encoding
        self.attribute = attribute or key


class Record(Encoding):
    """An instance of a class, as a JSON object with exactly these fields."""

    def __init__(self, python_class: type, *fields: Field) -> None:
        self.python_class = python_class
        self.fields = fields

    def write(self, value: Any, path: str, arrays: Arrays) -> Any:
        saved = {}
        for field in self.fields:
            saved[field.key] = field.encoding.write(getattr(value, field.attribute), _join(path, field.key), arrays)
        return saved

    def read(self, saved: Any, path: str, arrays: Arrays) -> Any:
        check_keys(saved, [field.key for field in self.fields], path)
        values = {}
        for field in self.fields:
            values[field.attribute] = field.encoding.read(saved[field.key], _join(path, field.key), arrays)
        return self.python_class(**values)


TEXT = Scalar(str)
INTEGER = Scalar(int)
BOOLEAN = Scalar(bool)
NUMBER = Number()
JSON = Json()
ARRAY = NamedArray()
TABLE = DataFrame()
NOTICE = NoticeText()
