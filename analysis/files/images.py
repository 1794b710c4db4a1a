"""Images: the header at once, the voxels as a stream of volumes."""

import bz2
import itertools
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
from isal import igzip
from nibabel.brikhead import AFNIImage

from ..core import progress
from ..core.arrays import Array
from ..core.errors import InputError, reading
from .headers import clock_of, geometry_of, is_usable, placed_by_spm, spm_matrices

IMAGE_SUFFIXES = (
    *(".nii", ".nii.gz", ".nii.bz2", ".mgz", ".mgh"),
    *(".hdr", ".img", ".hdr.gz", ".img.gz"),
    *(".head", ".brik", ".brik.gz", ".brik.bz2"),
)
MAX_GRID_VOXELS = 512**3
_BLOCK_BYTES = 4_000_000
_OPENERS = {".gz": igzip.open, ".mgz": igzip.open, ".bz2": bz2.open}
# Neither method can shrink a file by more, so its size bounds what a header may claim.
_MAX_COMPRESSION = {".gz": 1100, ".mgz": 1100, ".bz2": 2_000_000}
_OTHER_HALF = {".hdr": ".img", ".img": ".hdr", ".head": ".BRIK", ".brik": ".HEAD"}


def is_image(path: Path) -> bool:
    """Whether the name ends as that of an image that can be read."""
    return path.name.lower().endswith(IMAGE_SUFFIXES)


def image_stem(path: Path) -> str:
    """The name without its extension, which may be a double one such as .nii.gz."""
    for suffix in IMAGE_SUFFIXES:
        if path.name.lower().endswith(suffix):
            return path.name[: -len(suffix)]
    return path.stem


def _pair_suffix(path: Path) -> str:
    """The extension without that of compression."""
    return path.name[len(image_stem(path)) :].lower().removesuffix(".gz").removesuffix(".bz2")


def is_header(path: Path) -> bool:
    """Whether this is the half of a pair of files that holds no voxels."""
    return _pair_suffix(path) in (".hdr", ".head")


def _refuse_half_a_pair(path: Path) -> None:
    other = _OTHER_HALF.get(_pair_suffix(path))
    if other is None or not path.exists():
        return
    stem = image_stem(path)
    spellings = itertools.product((other.lower(), other.upper()), ("", ".gz", ".GZ", ".bz2"))
    if not any(path.with_name(stem + suffix + compression).exists() for suffix, compression in spellings):
        raise InputError(f"{path}: this is half of an image. Put {stem}{other} beside it.")


def _load(path: Path) -> Any:
    image = nib.load(path)
    if isinstance(image, nib.Cifti2Image | nib.GiftiImage):
        raise InputError(f"{path}: it holds data on a surface. Give the volumes that it was made from.")
    if not isinstance(image, nib.AnalyzeImage | nib.MGHImage | AFNIImage):
        raise InputError(f"{path}: only NIfTI, Analyze, AFNI and MGZ volumes can be read.")
    return image


class ImageFile:
    """An image on disk, with its header read and checked."""

    def __init__(self, path: Path) -> None:
        self.path = path
        _refuse_half_a_pair(path)
        with reading(path, "an image"):
            image = _load(path)
            shape = [int(length) for length in image.shape]
            while len(shape) < 3:
                shape.append(1)
            x, y, z, *extra_axes = shape
            self._proxy: Any = image.dataobj
            self._volume_scales = getattr(self._proxy, "scaling", None)  # AFNI scales each volume by itself.
            self.geometry = geometry_of(image, (x, y, z))
            self.n_volumes = math.prod(extra_axes)
            self.data_path = Path(str(image.file_map["image"].filename))
            named = [Path(str(holder.filename)) for holder in image.file_map.values()]
            self.files = [file for file in named if file.exists()]
            self.tr, self.start_time, self.time_unit = 0.0, 0.0, ""
            if extra_axes:
                self.tr, self.start_time, self.time_unit = clock_of(image)
            self._check(extra_axes)
            self._follow_spm(path.with_name(image_stem(path) + ".mat"))

    def _follow_spm(self, mat_path: Path) -> None:
        """A header has room for one position, so SPM keeps those of a 4-D file's volumes beside it."""
        if self.n_volumes == 1:
            return
        matrices = spm_matrices(mat_path)
        if matrices is None:
            return
        self.geometry = placed_by_spm(self.geometry, matrices, self.n_volumes, self.path)
        if not is_usable(self.geometry.affine):
            raise InputError(f"{mat_path}: it gives no usable voxel positions for {self.path.name}.")
        if mat_path not in self.files:
            self.files.append(mat_path)

    def _check(self, extra_axes: list[int]) -> None:
        size = math.prod(self.geometry.shape)
        if sum(length > 1 for length in extra_axes) > 1:
            raise InputError(f"{self.path}: it has more than four dimensions.")
        if self._proxy.dtype.kind not in "iuf":
            raise InputError(f"{self.path}: its voxels are colours or complex numbers, not intensities.")
        if not is_usable(self.geometry.affine) or np.linalg.matrix_rank(self.geometry.affine[:3, :3]) < 3:
            raise InputError(f"{self.path}: its header gives no usable voxel positions.")
        if min(*self.geometry.shape, self.n_volumes) < 1 or size > MAX_GRID_VOXELS:
            raise InputError(f"{self.path}: a volume must have from 1 to 512³ voxels, not {self.geometry.shape}.")
        max_bytes = self.data_path.stat().st_size * _MAX_COMPRESSION.get(self.data_path.suffix.lower(), 1)
        if self._proxy.offset + size * self.n_volumes * self._proxy.dtype.itemsize > max_bytes:
            raise InputError(f"{self.path}: the file is truncated: it is shorter than its header says.")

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
        opener: Any = _OPENERS.get(self.data_path.suffix.lower(), open)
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
                block = np.frombuffer(data, dtype).reshape(-1, size)
                if self._volume_scales is not None:
                    block = block * self._volume_scales[start : start + step, None].astype(np.float32)
                yield block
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
