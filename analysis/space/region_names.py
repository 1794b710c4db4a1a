"""Atlas label tables in the FSL, FreeSurfer, BIDS, MRIcron, SPM and AAL forms."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from ..core.errors import InputError, reading
from ..files.images import image_stem
from ..files.tables import has_header, read_table, to_numbers

_VALUE_COLUMNS = ("index", "id", "value", "number", "roi")
_NAME_COLUMNS = ("name", "region", "label", "label_name", "abbreviation")


def table_beside(image: Path) -> Path | None:
    """The table that carries the image's own name, if there is one."""
    for stem in (image_stem(image), image_stem(image) + ".nii"):
        for suffix in (".tsv", ".xml", ".txt", ".csv"):
            table = image.with_name(stem + suffix)
            if table.is_file():
                return table
    return None


def read_region_names(path: Path) -> dict[int, str]:
    """Names by label value. In a probability atlas, volume i has the value i + 1."""
    if path.suffix.lower() == ".xml":
        names = _from_xml(path)
    else:
        names = _from_table(path)
    if not names:
        raise InputError(f"{path}: no region names found. It needs a column of label values and one of names.")
    return names


def _from_xml(path: Path) -> dict[int, str]:
    with reading(path, "an atlas's XML table"):
        root = ElementTree.fromstring(path.read_bytes())
        # FSL counts a probabilistic atlas's volumes from 0; in its label images the first region is 1.
        # Some of its files spell it Probabalistic.
        atlas_type = root.findtext("header/type", "").strip().lower()
        shift = 1 if atlas_type.startswith("probab") else 0
        names = {}
        for label in root.iter("label"):
            if "index" in label.attrib:
                names[int(label.attrib["index"]) + shift] = (label.text or "").strip()
            else:
                names[int(label.findtext("index", ""))] = label.findtext("name", "").strip()
        return names


def _from_table(path: Path) -> dict[int, str]:
    table = read_table(path, _VALUE_COLUMNS)
    numeric = [name for name in table if np.isfinite(to_numbers(table[name])).mean() > 0.5]
    texts = [name for name in table if name not in numeric]
    if not numeric or not texts:
        return {}
    if has_header(table):
        value = next((name for name in _VALUE_COLUMNS if name in numeric), numeric[0])
        names = table[next((name for name in _NAME_COLUMNS if name in texts), texts[0])]
    else:
        # Values come first and names may hold spaces, except in SPM's form: code, name, value.
        value = numeric[0]
        if value > texts[-1]:
            names = table[texts[-1]]
        else:
            names = table[texts].agg(" ".join, axis=1).str.strip()
    return {round(v): name for v, name in zip(to_numbers(table[value]), names, strict=True) if np.isfinite(v)}
