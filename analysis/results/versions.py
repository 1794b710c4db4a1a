"""The versions that make results. They are stored with them, as results may be opened by a later release."""

from functools import cache
from importlib.metadata import version

UNRECORDED = "0.2.0 or earlier (the version was not recorded)"
_LIBRARIES = ("voxelsieve", "numpy", "scipy", "scikit-learn", "numba", "nibabel", "nilearn", "pandas")


@cache
def installed_versions() -> dict[str, str]:
    """Of Voxelsieve and of the libraries that it computes with."""
    return {name: version(name) for name in _LIBRARIES}
