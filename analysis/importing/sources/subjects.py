"""Maps whose conditions follow from their subject: a folder for each group, or a participants table."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
from natsort import natsorted

from ...core.errors import InputError, Question
from ...data.source import Edit, Source
from ...files.images import ImageFile, image_stem, is_image
from .inputs import Inputs
from .naming import natural_order, subject_in, visible
from .tables import read_labels

_COUNTER = re.compile(r"(vol|volume|f|frame|img|image|scan|t|tr)?\d+", re.IGNORECASE)
_GROUP_OF_PEOPLE = re.compile(r"patients?|healthy|hc", re.IGNORECASE)  # "control" may be a condition


def is_mask(path: Path) -> bool:
    return bool(re.search(r"(^|[_\W])(brain)?mask($|[_\W])", image_stem(path).lower()))


def maps_in(folder: Path) -> list[Path]:
    return natsorted((path for path in visible(folder) if is_image(path) and not is_mask(path)), key=str)


def from_groups(source: Source) -> Inputs:
    images, rows = [], []
    for folder in source.groups:
        if not folder.is_dir() or not (found := Inputs.of(maps_in(folder)).images):
            raise InputError(f"{folder}: this is not a folder with images in it.")
        label = folder.resolve().name
        for image in found:
            # lie/s01.nii and truth/s01.nii may be one person, so they must be held out together.
            own_name = re.sub(re.escape(label), "", image_stem(image.path), flags=re.IGNORECASE).strip("_-. ")
            name = subject_in(image.path) or own_name
            rows += [(label, name if image.n_volumes == 1 else f"{name} {n + 1}") for n in range(image.n_volumes)]
        images += found
    table = pd.DataFrame(rows, columns=["label", "subject"])
    if table["label"].nunique() < len(source.groups):
        raise InputError(f"{source.groups[0]}: the folders' names are the conditions, so they must differ.")
    paired = int((table.groupby("subject")["label"].nunique() > 1).sum())
    inputs = Inputs(images, table, subjects_guessed=True)
    if paired:
        inputs.notices.append(
            f"{paired} names occur in several folders. Each counts as one subject, and is held out whole."
        )
    return inputs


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
    found = _words_and_ids(paths)
    if not found:
        return []
    words, ids = found
    # patient_1 is not control_1, and what the 001 of rest_001 counts is for the analyst to say.
    if all(map(_COUNTER.fullmatch, ids)):
        return _edits("label", words)
    return _edits("label", words) + _edits("subject", ids)


def ask_what_numbers_count(source: Source) -> None:
    """rest_001 and task_001 may be one person's maps, two people's, or the volumes of a time series."""
    if source.origin or {edit.column for edit in source.edits} != {"label"}:
        return
    found = _words_and_ids(source.images)
    if not found:
        return
    words, ids = found
    if any(map(_GROUP_OF_PEOPLE.fullmatch, words)) or not all(map(_COUNTER.fullmatch, ids)):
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
        "Choose the kind (--kind series or --kind maps), and give any subjects in a label table (--labels).",
    )


def _row_of(path: Path, subjects: pd.Series, table: Path) -> int:
    """The one row whose subject stands as a whole word in the image's name, or else in its folders' names."""
    for text in (image_stem(path), *(folder.name for folder in path.absolute().parents)):
        named = subject_in(Path(text, "x")) if "sub-" in text else None
        words = (
            [named.removeprefix("sub-")]
            if named
            else [text, *re.findall(r"[A-Za-z0-9]+|$", text), *re.findall(r"\d+", text)]
        )
        # Spreadsheets drop the zeros of 007.
        found = np.flatnonzero(subjects.isin([word.casefold().lstrip("0") for word in words if word]))
        if len(found) > 1:
            raise InputError(f"{table}: several rows fit {path.name}. Give a label table with an image column instead.")
        if len(found) or named:
            break
    if not len(found):
        raise InputError(f"{table}: no row has the subject of {path.name}.")
    return int(found[0])


def from_participants(source: Source) -> Inputs:
    path, inputs = source.participants, Inputs.of(source.images)
    assert path
    table = read_labels(path, source)
    if "subject" not in table:
        raise InputError(f"{path}: there is no participant_id column. Choose the subjects' column (--subject-column).")
    subjects = table["subject"].str.casefold().str.removeprefix("sub-").str.lstrip("0")
    rows = [_row_of(image.path, subjects, path) for image in inputs.images]
    inputs.table = table.iloc[np.repeat(rows, [image.n_volumes for image in inputs.images]).astype(int)]
    inputs.read = [path]
    if unused := len(table) - len(set(rows)):
        inputs.notices.append(f"Subjects of {path.name} who have no image: {unused}.")
    return inputs
