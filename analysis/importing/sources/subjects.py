"""What maps' own names say of their conditions and subjects, as s01_lie and s01_truth do."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from natsort import natsorted

from ...core.errors import Question
from ...data.source import Edit, Source
from ...files.images import ImageFile, image_stem, is_header, is_image
from .naming import natural_order, visible
from .subject_ids import people_in

_COUNTER = re.compile(r"(vol|volume|f|frame|img|image|scan|t|tr)?\d+", re.IGNORECASE)


def is_mask(path: Path) -> bool:
    """Whether an image's name calls it a mask."""
    return bool(re.search(r"(^|[_\W])(brain)?mask($|[_\W])", image_stem(path).lower()))


def without_twins(paths: Sequence[Path]) -> list[Path]:
    """Each pair of files, such as .hdr and .img, by the one that holds the voxels."""
    with_voxels = {(path.parent, image_stem(path)) for path in paths if not is_header(path)}
    return [path for path in paths if not is_header(path) or (path.parent, image_stem(path)) not in with_voxels]


def images_under(folder: Path) -> list[Path]:
    """The images in a folder or, if it holds no maps itself, in the folders below it."""
    inner = natsorted(visible(folder), key=str)
    images = without_twins([path for path in inner if is_image(path)])
    if all(map(is_mask, images)):
        images += [image for path in inner if path.is_dir() for image in images_under(path)]
    return images


def maps_in(folder: Path) -> list[Path]:
    """The images in the folder itself, other than masks."""
    paths = natsorted((path for path in visible(folder) if is_image(path) and not is_mask(path)), key=str)
    return without_twins(paths)


def _words_and_ids(paths: Sequence[Path]) -> tuple[tuple[str, ...], tuple[str, ...]] | None:
    """For 3-D images whose names differ only in one word and in one other part: those two, for each image."""
    names = [re.split(r"[_ .]|(?<!sub)-", image_stem(path)) for path in natural_order(paths)]
    if len(names) < 4 or len(set(map(len, names))) > 1:
        return None
    varying = [parts for parts in zip(*names, strict=True) if len(set(parts)) > 1]
    words = [parts for parts in varying if all(map(str.isalpha, parts)) and min(Counter(parts).values()) > 1]
    if len(varying) != 2 or len(words) != 1 or any(ImageFile(path).n_volumes > 1 for path in paths):
        return None
    return words[0], next(parts for parts in varying if parts is not words[0])


def _edits(column: Literal["label", "subject"], texts: Sequence[str]) -> list[Edit]:
    return [Edit(volume=number, column=column, text=text) for number, text in enumerate(texts, 1)]


def labels_in_names(paths: Sequence[Path]) -> list[Edit]:
    """For maps such as s01_lie and s01_truth: their conditions and subjects, for the analyst to check."""
    parts = _words_and_ids(paths)
    if not parts:
        return []
    words, ids = parts
    # patient_1 is not control_1, and what the 001 of rest_001 counts is for the analyst to say.
    if all(map(_COUNTER.fullmatch, ids)):
        return _edits("label", words)
    return _edits("label", words) + _edits("subject", ids)


def ask_what_numbers_count(source: Source) -> None:
    """rest_001 and task_001 may be one person's maps, two people's, or the volumes of a time series."""
    if source.origin or {edit.column for edit in source.edits} != {"label"}:
        return
    parts = _words_and_ids(source.images)
    if not parts:
        return
    words, ids = parts
    if any(map(people_in, words)) or not all(map(_COUNTER.fullmatch, ids)):
        return
    paths = natural_order(source.images)
    other = next(path for path, word in zip(paths, words, strict=True) if word != words[0])
    raise Question(
        f"{paths[0].name}, {other.name} and the others: do their numbers count volumes in time, or people?",
        {
            "Volumes of a time series": {"kind": "series", "edits": ()},
            "Maps: one number is one person": {"kind": "maps", "edits": [*source.edits, *_edits("subject", ids)]},
            "Maps: all different people": {"kind": "maps"},
        },
        hint="Choose the kind (--kind series or --kind maps), and give any subjects in a label table (--labels).",
    )
