"""Images: the header at once, the voxels as a stream of volumes."""

import contextlib
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
from isal import igzip

from ..core import progress
from ..core.arrays import Array
from ..core.errors import InputError, reading

IMAGE_SUFFIXES = (".nii", ".nii.gz", ".hdr", ".img", ".hdr.gz", ".img.gz", ".mgz", ".mgh")
MAX_GRID_VOXELS = 512**3
SCANNER_CODE, ALIGNED_CODE, MNI_CODE = 1, 2, 4
_BLOCK_BYTES = 4_000_000
_SECONDS = {"msec": 1e-3, "usec": 1e-6}
_MILLIMETRES = {"meter": 1e3, "micron": 1e-3}


def is_image(path: Path) -> bool:
    """Whether the name ends as that of an image that can be read."""
    return path.name.lower().endswith(IMAGE_SUFFIXES)


def image_stem(path: Path) -> str:
    """The name without its extension, which may be a double one such as .nii.gz."""
    for suffix in IMAGE_SUFFIXES:
        if path.name.lower().endswith(suffix):
            return path.name[: -len(suffix)]
    return path.stem


@dataclass(frozen=True, eq=False)
class Geometry:
    """Where a file's voxels are, in its own storage order, with what an export must repeat."""

    shape: tuple[int, int, int]
    sform: Array
    qform: Array
    sform_code: int = ALIGNED_CODE
    qform_code: int = ALIGNED_CODE
    unit: str = "mm"
    sides_certain: bool = True  # whether the header settles which side is left

    @property
    def affine(self) -> Array:
        """From stored indices to millimetres."""
        scale = _MILLIMETRES.get(self.unit, 1.0)
        return np.diag([scale, scale, scale, 1.0]) @ self.sform

    def image(self, volume: Array) -> nib.Nifti1Image:
        """`volume` under a fresh header, so that no scaling or intent of the source carries over."""
        image = nib.Nifti1Image(volume, None, dtype=volume.dtype)
        image.set_qform(self.qform, self.qform_code)
        image.set_sform(self.sform, self.sform_code)
        image.header.set_xyzt_units(self.unit)
        return image


def _settles_sides(path: Path) -> bool:
    """Analyze records no orientation. SPM's file beside it does in `mat`; its older `M` leaves the flip out."""
    if not path.exists() or not path.stat().st_size:
        return False
    from scipy.io import whosmat  # slow to import, and seldom used

    return any(name == "mat" for name, *_ in whosmat(path))


def geometry_of(image: Any, shape: tuple[int, int, int]) -> Geometry:
    """The geometry of a nibabel image."""
    header, affine = image.header, np.asarray(image.affine, float)
    if not isinstance(header, nib.Nifti1Header):
        mat = image.file_map.get("mat")
        certain = isinstance(image, nib.MGHImage) or bool(mat and mat.filename and _settles_sides(Path(mat.filename)))
        return Geometry(shape, affine, affine, sides_certain=certain)
    sform_code, qform_code = int(header["sform_code"]), int(header["qform_code"])
    qform = affine
    # Rounding can leave a quaternion that is no rotation. The sform, which placed the image, then serves for both.
    with contextlib.suppress(ValueError):
        if qform_code:
            qform = header.get_qform()
    certain = bool(sform_code or qform_code) and np.linalg.det(qform) * np.linalg.det(affine) > 0
    unit = header.get_xyzt_units()[0]
    return Geometry(shape, affine, qform, sform_code or qform_code, qform_code or sform_code, unit, bool(certain))


def _time_unit(image: Any) -> str:
    if isinstance(image, nib.MGHImage):
        return "msec"
    if isinstance(image.header, nib.Nifti1Header):
        return image.header.get_xyzt_units()[1]
    return ""


class ImageFile:
    """An image on disk, with its header read and checked."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with reading(path, "an image"):
            image: Any = nib.load(path)
            if not isinstance(image, nib.AnalyzeImage | nib.MGHImage):
                raise InputError(f"{path}: only NIfTI, Analyze and MGZ volumes can be read.")
            shape = [int(length) for length in image.shape]
            while len(shape) < 3:
                shape.append(1)
            x, y, z, *extra_axes = shape
            self._proxy: Any = image.dataobj
            self.geometry = geometry_of(image, (x, y, z))
            self.n_volumes = math.prod(extra_axes)
            self.data_path = Path(str(image.file_map["image"].filename))
            named = [Path(str(holder.filename)) for holder in image.file_map.values()]
            self.files = [file for file in named if file.exists()]
            self.time_unit = _time_unit(image)
            self.tr = 0.0
            if extra_axes:
                self.tr = float(image.header.get_zooms()[3]) * _SECONDS.get(self.time_unit, 1.0)
            self._check(extra_axes)

    def _check(self, extra_axes: list[int]) -> None:
        affine, size = self.geometry.affine, math.prod(self.geometry.shape)
        if sum(length > 1 for length in extra_axes) > 1:
            raise InputError(f"{self.path}: it has more than four dimensions.")
        if self._proxy.dtype.kind not in "iuf":
            raise InputError(f"{self.path}: its voxels are colours or complex numbers, not intensities.")
        if not np.isfinite(affine).all() or np.linalg.matrix_rank(affine[:3, :3]) < 3:
            raise InputError(f"{self.path}: its header gives no usable voxel positions.")
        if min(*self.geometry.shape, self.n_volumes) < 1 or size > MAX_GRID_VOXELS:
            raise InputError(f"{self.path}: a volume must have from 1 to 512³ voxels, not {self.geometry.shape}.")
        # Deflate cannot shrink by more than about 1,032 to 1, so this also bounds a compressed file.
        max_bytes = self.data_path.stat().st_size
        if self._compressed:
            max_bytes *= 1100
        if self._proxy.offset + size * self.n_volumes * self._proxy.dtype.itemsize > max_bytes:
            raise InputError(f"{self.path}: the file is truncated: it is shorter than its header says.")

    @property
    def _compressed(self) -> bool:
        return self.data_path.suffix.lower() in (".gz", ".mgz")

    @property
    def scaling(self) -> tuple[float, float]:
        """The slope and the intercept that turn stored numbers into the image's units."""
        return float(self._proxy.slope), float(self._proxy.inter)

    def scaled(self, stored: Array) -> Array:
        """Stored numbers as float32 in the image's units."""
        slope, intercept = self.scaling
        if (slope, intercept) != (1, 0):
            stored = stored * slope + intercept
        return stored.astype(np.float32, copy=False)

    def blocks(self, at_least: int = 1) -> Iterator[Array]:
        """A few volumes at a time, unscaled, each flat with x fastest."""
        size, dtype = math.prod(self.geometry.shape), self._proxy.dtype
        step = max(at_least, _BLOCK_BYTES // (size * dtype.itemsize))
        opener: Any = igzip.open if self._compressed else open
        with reading(self.data_path, "an image"), opener(self.data_path, "rb") as stream:
            stream.seek(self._proxy.offset)
            for start in range(0, self.n_volumes, step):
                progress.checkpoint()
                n_bytes = min(step, self.n_volumes - start) * size * dtype.itemsize
                try:
                    data = stream.read(n_bytes)
                except EOFError:
                    data = b""
                if len(data) < n_bytes:
                    raise InputError(f"{self.path}: the file is truncated. Copy or export it again.")
                yield np.frombuffer(data, dtype).reshape(-1, size)
            stream.read(1)  # Reaching the end makes gzip verify its checksum.

    def volumes(self) -> Iterator[Array]:
        """Each volume as float32, in the file's own axis order."""
        for block in self.blocks():
            for flat in block:
                yield self.scaled(flat).reshape(self.geometry.shape, order="F")

    def volume(self, role: str) -> Array:
        """The only volume of a file that serves as `role`, such as "a mask"."""
        if self.n_volumes > 1:
            raise InputError(f"{self.path}: {role} must be one volume, and this file has {self.n_volumes}.")
        (volume,) = self.volumes()
        return volume


def write_image(image: nib.Nifti1Image, path: Path) -> None:
    """Save a NIfTI image. The same image always gives the same bytes."""
    data = image.to_bytes()
    if path.suffix.lower() == ".gz":
        data = igzip.compress(data, 1, mtime=0)
    path.write_bytes(data)
