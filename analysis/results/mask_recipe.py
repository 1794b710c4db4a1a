"""How a mask is built from selections."""

from pathlib import Path
from typing import Annotated, Literal

from ..core.parameters import Settings, about


class MaskRecipe(Settings):
    """The options of `voxelsieve mask`, and of the window's mask builder."""

    selectors: Annotated[tuple[str, ...], about("The selections to combine; by default all.")] = ()
    combine: Annotated[
        Literal["union", "intersection", "difference"],
        about("How to combine them. A difference is the first less the others."),
    ] = "union"
    count: Annotated[int | None, about("The voxels of each selector; by default the analysis's first k.", ge=1)] = None
    least_cluster: Annotated[int, about("Drop clusters with fewer voxels.", ge=1)] = 1
    regions: Annotated[tuple[str, ...], about("Keep only these atlas regions; * matches any text.")] = ()
    grid: Annotated[Path | None, about("An image whose grid to write the mask on; by default the input's.")] = None
