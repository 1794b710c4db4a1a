"""Masks and maps to be written. Each records the samples that it was made from."""

from collections.abc import Callable

import nibabel as nib

from ..core.arrays import Array
from ..data.circularity import dataset_provenance
from ..files.provenance import Provenance
from .results import Results


def made_from(*analyses: Results) -> Provenance:
    """The samples that the analyses used, and those that their masks and atlases were made from."""
    parts = []
    for results in analyses:
        parts.append(dataset_provenance(results.dataset, results.design.codes >= 0))
        parts += [derived.made_from for derived in results.dataset.derived_inputs]
    return Provenance.union(parts)


def mask_of(results: Results, voxels: Array) -> nib.Nifti1Image:
    """A mask of `voxels`, which are columns of the data, on the input's grid."""
    return made_from(results).stamp(results.dataset.grid.mask_image(voxels))


def map_of(results: Results, values: Callable[[], Array], stem: str = "") -> nib.Nifti1Image:
    """A map on the input's grid. `values` gives one value for each voxel. `Results.maps` has it and `stem`."""
    image = results.dataset.grid.map_image(values())
    if results.t_map and stem == results.t_map.stem:
        results.t_map.describe_in(image.header)
    return made_from(results).stamp(image)
