"""Finding the files that a model names, after its study has been moved or copied to another computer."""

from pathlib import Path, PureWindowsPath

_MAX_LEVELS = 5  # from a model's folder up to the study's


def as_path(name: str) -> Path:
    """A path as any system wrote it."""
    return Path(PureWindowsPath(name.strip()).as_posix())


def _existing(path: Path, suffixes: tuple[str, ...]) -> Path | None:
    for suffix in suffixes:
        candidate = Path(f"{path}{suffix}")
        if candidate.is_file():
            return candidate
    return None


def find_moved(named: Path, folder: Path, suffixes: tuple[str, ...] = ("", ".gz")) -> Path | None:
    """The file at its old path; or else the one, from a model's `folder` or above, that keeps most of that path."""
    folder = folder.resolve()
    roots = [folder, *folder.parents][:_MAX_LEVELS]
    parts = named.parts[1:] if named.is_absolute() else named.parts
    at_old_path = _existing(named, suffixes) if named.is_absolute() else None
    if at_old_path:
        return at_old_path
    for start in range(len(parts)):
        # A bare name says too little to be trusted outside the model's own folder.
        for root in roots if start < len(parts) - 1 else roots[:1]:
            moved = _existing(root.joinpath(*parts[start:]), suffixes)
            if moved:
                return moved
    return None
