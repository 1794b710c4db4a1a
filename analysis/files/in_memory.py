"""Inputs that Python holds in memory: nibabel images, DataFrames and arrays.

They are written to a private temporary folder, so that they are read, checked and fingerprinted exactly as files are.
The folder is deleted when nothing refers to it any more, or when Python exits.
"""

import os
import shutil
import tempfile
import weakref
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..core.errors import InputError

CANNOT_REPEAT = "Some inputs were given in memory, not as files, so analysis.toml alone cannot repeat this analysis."
_PREFIX = "voxelsieve-in-memory-"
_FOLDERS: "weakref.WeakValueDictionary[str, MemoryFolder]" = weakref.WeakValueDictionary()


def is_in_memory(path: Any) -> bool:
    """Whether a path stands for an input that was given in memory, in this process or an earlier one."""
    return _PREFIX in str(path)


def is_path(value: Any) -> bool:
    """Whether a value names a file."""
    return isinstance(value, str | os.PathLike)


def is_table_list(value: Any) -> bool:
    """Whether a value is a list of tables, as files or DataFrames, and not one table's list of labels."""
    return isinstance(value, list | tuple) and all(map(_is_table, value))


def _is_table(value: Any) -> bool:
    if isinstance(value, str):
        # A label may be a stimulus's file name, such as face.png, but hardly a table's or an absolute one.
        path = Path(value)
        return path.is_absolute() or path.suffix.lower() in (".tsv", ".csv", ".txt", ".xlsx", ".xlsm", ".dat")
    return is_path(value) or hasattr(value, "columns")


def live_folders(paths: Iterable[str | Path]) -> frozenset["MemoryFolder"]:
    """The folders that these paths lie in. Holding them keeps their files from being deleted."""
    folders = (_folder_named(Path(path).parent.name) for path in paths if is_in_memory(path))
    return frozenset(folder for folder in folders if folder)


def _folder_named(name: str) -> "MemoryFolder | None":
    return _FOLDERS.get(name)


def _remove(path: Path, owner_pid: int) -> None:
    if os.getpid() == owner_pid:  # A forked worker must leave its parent's files alone.
        shutil.rmtree(path, ignore_errors=True)


class MemoryFolder:
    """The temporary files of one description of data. The folder is made when the first is written."""

    def __init__(self) -> None:
        self._path: Path | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy shares the folder, and another process does not own it."""
        return _folder_named, (self._path.name if self._path else "",)

    def _new_file(self, name: str) -> Path:
        if self._path is None:
            self._path = Path(tempfile.mkdtemp(prefix=_PREFIX))
            _FOLDERS[self._path.name] = self
            weakref.finalize(self, _remove, self._path, os.getpid())
        return self._path / name

    def image_path(self, image: Any, name: str) -> str | Path:
        """A file that holds `image`. `name`, such as "images[2]", is how messages refer to it."""
        if is_path(image):
            return image
        check_image(image, name)
        if _matches_its_file(image):
            return Path(image.get_filename())
        path = self._new_file(f"{name}.nii")
        try:
            _as_nifti(image).to_filename(path)
        except OSError as error:
            raise InputError(f"{name}: it cannot be copied to {path.parent} ({error}). Set TMPDIR.") from None
        return path

    def table_path(self, table: Any, name: str, only_column: str | None = None) -> str | Path:
        """A file that holds `table`. If it has just one column, that is named `only_column`."""
        if is_path(table):
            return table
        frame = _as_frame(table, name, only_column)
        if "image" in frame:
            paths = [self.image_path(image, f"{name}.image[{row}]") for row, image in enumerate(frame["image"])]
            frame = frame.assign(image=[str(Path(path).absolute()) for path in paths])
        path = self._new_file(f"{name}.tsv")
        frame.to_csv(path, sep="\t", index=False, na_rep="n/a", encoding="utf-8")
        return path


# `voxelsieve --help` imports this file, so nibabel, NumPy and pandas are imported only where they are used.


def check_image(image: Any, name: str) -> None:
    """Raise `InputError` unless `image` is a nibabel volume whose voxels have positions."""
    from nibabel.spatialimages import SpatialImage

    if not isinstance(image, SpatialImage):
        advice = "An array needs its affine: nibabel.Nifti1Image(array, affine)."
        if hasattr(image, "mask_img"):
            advice = "A fitted masker has its mask as mask_img_."
        raise InputError(f"{name}: give a file or a nibabel image, not a {type(image).__name__}. {advice}")
    if image.affine is None:
        raise InputError(f"{name}: the image has no affine, so its voxels have no positions.")


def _matches_its_file(image: Any) -> bool:
    """Whether the image is as `nibabel.load` gave it. Its file then serves, with its name and its sidecars."""
    import nibabel as nib

    filename = image.get_filename()
    if not filename or not nib.is_proxy(image.dataobj) or image.dataobj.file_like != filename:
        return False
    if not Path(filename).is_file():
        raise InputError(f"{filename}: no such file.")
    saved: Any = nib.load(filename)
    return bool(saved.header == image.header and (saved.affine == image.affine).all())


def _as_nifti(image: Any) -> Any:
    import nibabel as nib
    import numpy as np

    data = np.asanyarray(image.dataobj)
    if data.dtype in (bool, np.float16):
        data = data.astype(np.float32)
    header = image.header if isinstance(image.header, nib.Nifti1Header) else None
    # The data's own type: the header may still name an integer type, to which saving would round.
    copy = nib.Nifti1Image(data, image.affine, header, dtype=data.dtype)
    if copy.header["pixdim"][4] == 1 and copy.header.get_xyzt_units()[1] == "unknown":
        copy.header["pixdim"][4] = 0  # nibabel's placeholder must not pass for a TR of one second.
    return copy


def _as_frame(table: Any, name: str, only_column: str | None) -> Any:
    import pandas as pd

    try:
        frame = pd.DataFrame(table)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name}: give a file or a DataFrame. This makes no table ({error}).") from None
    if frame.empty:
        raise InputError(f"{name}: the table is empty.")
    if only_column and frame.shape[1] == 1:
        frame = frame.set_axis([only_column], axis=1)
    index_columns = [level for level in frame.index.names if level is not None and level not in frame]
    if index_columns:
        frame = frame.reset_index(index_columns)
    # A header of numbers would be read as a row of data.
    frame = frame.rename(columns=lambda column: column if isinstance(column, str) else f"column_{column}")
    return frame.convert_dtypes()  # so that the label 1.0 is written as 1
