"""Where Voxelsieve keeps its own files. VOXELSIEVE_HOME moves them all."""

import os
from pathlib import Path

import platformdirs


def home(cache: bool = False) -> Path:
    """The folder for Voxelsieve's own files or, with `cache`, for those that can be made again."""
    if os.environ.get("VOXELSIEVE_HOME"):
        return Path(os.environ["VOXELSIEVE_HOME"])
    if cache:
        return platformdirs.user_cache_path("voxelsieve", appauthor=False)
    return platformdirs.user_data_path("voxelsieve", appauthor=False)


def recovery_root() -> Path:
    """The folder whose copies the window offers to recover."""
    return home() / "recovery"
