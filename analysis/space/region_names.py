"""Atlas label tables in the FSL, FreeSurfer, BIDS, MRIcron, SPM, AAL and Workbench forms."""

import itertools
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from ..core.errors import InputError, reading
from ..files.images import image_stem
from ..files.tables import SPREADSHEET_SUFFIXES, Rows, has_header, read_table, read_text, to_numbers

_VALUE_COLUMNS = ("index", "id", "value", "number", "roi", "label", "roi_label", "label_id", "roi_id", "code")
_NAME_COLUMNS = ("name", "region", "label", "label_name", "roi_name", "region_name", "abbreviation")
_NUMBER = re.compile(r"-?\d+(\.\d*)?")
_WORD = re.compile(r'"[^"]*"|\S+')
_COLOUR_OR_EMPTY = r"(?:#[0-9a-fA-F]{3,8})?"
Pairs = list[tuple[float, str]]


def table_beside(image: Path) -> Path | None:
    """The table that carries the image's own name, if there is one."""
    for stem in (image_stem(image), image_stem(image) + ".nii"):
        for suffix in (".tsv", ".xml", ".txt", ".csv", "_label.txt"):
            table = image.with_name(stem + suffix)
            if table.is_file():
                return table
    return None


def read_region_names(path: Path) -> dict[int, str]:
    """Names by label value. In a probability atlas, volume i has the value i + 1."""
    if path.suffix.lower() == ".xml":
        pairs = _from_xml(path)
    else:
        pairs = _pairs(path)
    names: dict[int, str] = {}
    for value, name in pairs:
        if not name or not np.isfinite(value):
            continue
        if names.setdefault(round(value), name) != name:
            raise InputError(f"{path}: the label {value:g} has two names, '{names[round(value)]}' and '{name}'.")
    if not names:
        raise InputError(f"{path}: no region names found. It needs a column of label values and one of names.")
    return names


def _from_xml(path: Path) -> Pairs:
    with reading(path, "an atlas's XML table"):
        root = ElementTree.fromstring(path.read_bytes())
        # FSL counts a probabilistic atlas's volumes from 0; in its label images the first region is 1.
        # Some of its files spell it Probabalistic.
        atlas_type = root.findtext("header/type", "").strip().lower()
        shift = 1 if atlas_type.startswith("probab") else 0
        pairs: Pairs = []
        for label in root.iter("label"):
            if "index" in label.attrib:
                pairs.append((int(label.attrib["index"]) + shift, " ".join((label.text or "").split())))
            else:
                pairs.append((int(label.findtext("index", "")), " ".join(label.findtext("name", "").split())))
        return pairs


def _is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text))


def _pairs(path: Path) -> Pairs:
    """Each region's value and name, from a table in any form."""
    if path.suffix.lower() in SPREADSHEET_SUFFIXES:
        return _from_columns(path)
    lines = [line.strip() for line in read_text(path).splitlines()]
    lines = [line for line in lines if line and not line.startswith(("#", "%", "```"))]
    if _is_workbench_list(lines):
        return [(float(numbers.split()[0]), name) for name, numbers in zip(lines[::2], lines[1::2], strict=True)]
    # A delimiter parts a value from a name, so it is in every row. Within names, a comma is in only a few.
    if any(sum(mark in line for line in lines) > 0.8 * len(lines) for mark in "\t;,"):
        return _from_columns(path)
    return _from_words([_WORD.findall(line) for line in lines])


def _is_workbench_list(lines: list[str]) -> bool:
    """Workbench gives a name on one line, and its value and colour on the next."""
    is_numbers = [len(line.split()) == 5 and all(map(_is_number, line.split())) for line in lines]
    return len(lines) % 2 == 0 and all(is_numbers[1::2]) and not any(is_numbers[::2])


def _from_columns(path: Path) -> Pairs:
    table = read_table(path, (*_VALUE_COLUMNS, *_NAME_COLUMNS))
    if has_header(table) and any(map(_is_number, table.columns)):
        table = read_table(path)  # That was no header, but a region with a name such as ROI.
    numeric = [name for name in table if np.isfinite(to_numbers(table[name])).mean() > 0.5]
    texts = [name for name in table if name not in numeric and not table[name].str.fullmatch(_COLOUR_OR_EMPTY).all()]
    if not numeric or not texts:
        return []
    if has_header(table):
        numeric.sort(key=lambda name: name == "column_1")  # pandas and R save their row numbers without a heading.
        values = table[next((name for name in _VALUE_COLUMNS if name in numeric), numeric[0])]
        names = table[next((name for name in _NAME_COLUMNS if name in texts), texts[0])]
        if "hemisphere" in table:
            names = names.mask(names.duplicated(keep=False), (names + " " + table["hemisphere"]).str.strip())
    elif numeric[0] > texts[-1]:  # SPM's form: abbreviation, name, value
        values, names = table[numeric[0]], table[texts[-1]]
    else:
        values, names = table[numeric[0]], table[next(name for name in texts if name > numeric[0])]
    return list(zip(to_numbers(values), names, strict=True))


def _from_words(rows: Rows) -> Pairs:
    """Columns that only spaces part, though names may hold spaces and numbers too."""
    rows = [row for row in rows if len(row) > 1]
    value_first = [row for row in rows if _is_number(row[0])]
    value_last = [row for row in rows if _is_number(row[-1])]
    if len(value_first) > len(rows) / 2 or len(value_first) >= len(value_last):
        values, names = [row[0] for row in value_first], _without_other_columns(value_first)
    else:
        values, names = [row[-1] for row in value_last], [row[:-1] for row in value_last]
        if all(len(name) == 2 for name in names) and len({name[0] for name in names}) == len(names):
            names = [name[1:] for name in names]  # SPM's form: abbreviation, name, value
    return [(float(value), " ".join(name).strip('"')) for value, name in zip(values, names, strict=True) if name]


def _without_other_columns(rows: Rows) -> Rows:
    """The words of each name, less the value before it and any colour or second code."""
    names = [row[1:] for row in rows]
    n_leading = min((len(list(itertools.takewhile(_is_number, name[:-1]))) for name in names), default=0)
    if n_leading >= 3:  # FSLeyes and ITK-SNAP put the colour first.
        return [name[n_leading:] for name in names]
    n_trailing = min((len(list(itertools.takewhile(_is_number, name[:0:-1]))) for name in names), default=0)
    if n_trailing > 4 or (n_trailing == 4 and _differ(names, 4)):  # red, green, blue and opacity
        return [name[:-4] for name in names]
    if n_trailing >= 3:
        return [name[:-3] for name in names]
    # MRIcron ends each row with a second code. The 17 of Brodmann area 17 is none: the names differ by it alone.
    if n_trailing and _differ(names, 1) and all(len(name) == 2 or float(name[-1]) >= 1000 for name in names):
        return [name[:-1] for name in names]
    # AAL3 repeats the value after some names only.
    return [row[1:2] if row[2:] == row[:1] and "_" in row[1] else row[1:] for row in rows]


def _differ(names: Rows, n_dropped: int) -> bool:
    """Whether nearly all the names still differ without their last words."""
    return len({tuple(name[:-n_dropped]) for name in names}) > 0.9 * len(names)
