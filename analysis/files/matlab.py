"""MATLAB's .mat files. SciPy reads them, and is spared the parts of a struct that nobody asked for."""

import gzip
import io
import struct
import zlib
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..core.errors import InputError

_HEADER_BYTES = 128
_LEVEL_5 = b"\x00\x01IM"  # how the header ends from MATLAB 5 to 7, on little-endian machines
_MATRIX, _COMPRESSED = 14, 15  # types of element
_STRUCT = 2  # a class of matrix
_TAG = struct.Struct("<II")  # an element's type and size


def _elements(data: memoryview) -> Iterator[tuple[int, memoryview]]:
    """The type and content of each of the elements that follow one another."""
    start = 0
    while start < len(data):
        kind, size = _TAG.unpack_from(data, start)
        if kind >> 16:  # Up to 4 bytes of content fit within the tag.
            yield kind & 0xFFFF, data[start + 4 : start + 4 + (kind >> 16)]
            start += _TAG.size
            continue
        start += _TAG.size
        if start + size > len(data):
            raise ValueError("an element is longer than what holds it")
        yield kind, data[start : start + size]
        start += size
        if kind != _COMPRESSED:
            start += -size % 8


def _packed(kind: int, content: bytes | memoryview) -> bytes:
    return b"".join([_TAG.pack(kind, len(content)), content, bytes(-len(content) % 8)])


def _with_only(matrix: memoryview, fields: Collection[str]) -> bytes | memoryview:
    """A struct with its other fields made empty. Any other matrix stays as it is."""
    parts = _elements(matrix)
    flags = next(parts)
    if flags[1][0] != _STRUCT:
        return matrix
    shape, name, name_length, field_names, *values = parts
    length = int.from_bytes(name_length[1], "little")
    names = [text.partition(b"\0")[0].decode() for (text,) in struct.iter_unpack(f"{length}s", field_names[1])]
    if any(kind != _MATRIX for kind, _ in values):
        raise ValueError("a field is no matrix")
    for index in range(len(values)):
        if names[index % len(names)] not in fields:
            values[index] = (_MATRIX, memoryview(b""))
    return b"".join(_packed(*part) for part in (flags, shape, name, name_length, field_names, *values))


def _pruned(data: bytes, fields: Collection[str]) -> bytes:
    """A file's bytes, uncompressed, with only these fields filled in each variable that is a struct."""
    pieces = [data[:_HEADER_BYTES]]
    for kind, content in _elements(memoryview(data)[_HEADER_BYTES:]):
        if kind == _COMPRESSED:
            kind, content = next(_elements(memoryview(zlib.decompress(content))))
        pieces.append(_packed(kind, _with_only(content, fields)))
    return b"".join(pieces)


def read_mat(path: Path, fields: Collection[str] = ()) -> dict[str, Any]:
    """The variables of a .mat file, with structs as dicts. If `fields` are named, a variable's others may be empty.

    Most of the time for an SPM.mat goes into the headers of its scans, of which there may be thousands.
    """
    from scipy.io import loadmat  # slow to import, and seldom used

    data = path.read_bytes()
    if path.suffix == ".gz":
        data = gzip.decompress(data)
    if fields and data[:_HEADER_BYTES].endswith(_LEVEL_5):
        # SciPy needs no sizes of matrices, so it may yet read a file in which they do not add up.
        with suppress(ValueError, struct.error, zlib.error):
            data = _pruned(data, fields)
    try:
        return loadmat(io.BytesIO(data), simplify_cells=True)
    except NotImplementedError:
        raise InputError(f"{path}: it is in MATLAB's v7.3 format. Save it again with save(..., '-v7').") from None
