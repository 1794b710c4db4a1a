"""Studies on disk for the benchmarks. They are written once, to the system's temporary folder."""

import tempfile
from pathlib import Path

import nibabel as nib
import numpy as np
from isal import igzip
from making import save_table

from voxelsieve.analysis.core.parallel import spread
from voxelsieve.analysis.data.source import Source

FOLDER = Path(tempfile.gettempdir()) / "voxelsieve-benchmarks"


def runs_on_disk(n_runs, n_volumes, shape, n_voxels, n_classes=2, suffix=".nii.gz"):
    """Runs of int16 noise in an ellipsoid on a dim background, in blocks of eight volumes with rest between."""
    folder = FOLDER / f"{n_runs}x{n_volumes}x{n_voxels}x{n_classes}-{'x'.join(map(str, shape))}{suffix}"
    names = [f"run{run + 1}{suffix}" for run in range(n_runs)]
    source = Source(images=[folder / n for n in names], labels=folder / "labels.tsv", mask=str(folder / "mask.nii.gz"))
    if source.labels.exists():
        return source
    folder.mkdir(parents=True, exist_ok=True)
    radius = sum(((np.indices(shape)[axis] - shape[axis] / 2 + 0.4) / shape[axis]) ** 2 for axis in range(3))
    mask = (radius.ravel().argsort().argsort() < n_voxels).reshape(shape)
    affine = nib.affines.from_matvec(np.eye(3) * 192 / shape[0], [-96, -110, -60])
    nib.save(nib.Nifti1Image(mask.astype(np.uint8), affine), source.mask)
    block = np.arange(n_volumes) // 8
    codes = np.where(block % 3 == 2, n_classes, (block - block // 3) % n_classes)
    signal = np.flatnonzero(mask.ravel(order="F"))[n_voxels // 2 :][:60]
    patterns = (
        np.random.default_rng(0).integers(0, 14, (n_classes + 1, 60)) * (np.arange(n_classes + 1) < n_classes)[:, None]
    )

    def write(run):
        data = np.random.default_rng(run).integers(0, 64, (n_volumes, mask.size), np.int16)
        data += (1000 * mask.ravel(order="F")).astype(np.int16)
        data[:, signal] += patterns[codes].astype(np.int16)
        image = nib.Nifti1Image(data.T.reshape((*shape, n_volumes), order="F"), affine)
        image.header.set_zooms((*image.header.get_zooms()[:3], 2))
        content = image.to_bytes()
        (folder / names[run]).write_bytes(igzip.compress(content) if suffix.endswith("gz") else content)

    spread(write, range(n_runs))
    labels = np.array([*"abcdefgh"[:n_classes], "rest"])[codes]
    save_table(source.labels, label=np.tile(labels, n_runs), run=np.repeat(range(n_runs), n_volumes))
    return source
