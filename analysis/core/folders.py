"""Where Voxelsieve keeps its own files. VOXELSIEVE_HOME moves them all."""

import os
from pathlib import Path

import platformdirs


def home(cache: bool = False) -> Path:
    """With `cache`, the place for what can be made again."""
    usual = platformdirs.user_cache_path if cache else platformdirs.user_data_path
    return Path(os.environ.get("VOXELSIEVE_HOME") or usual("voxelsieve", appauthor=False))
