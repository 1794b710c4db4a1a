"""The table of the selected voxels."""

import numpy as np

from ...results import tables
from ...results.methods import title_of
from ..charts import Listing
from ..view import View


def top_voxels(view: View, text: str = "", sort_by: int = 0, descending: bool = False) -> Listing:
    """The chosen selector's voxels whose region holds `text`, sorted by a column."""
    results, selection = view.need_selections(), view.selection()
    table = tables.ranked_voxels(results, selection, view.k)
    if text:
        wanted = [name for name in table["region"].unique() if text.casefold() in name.casefold()]
        table = table[table["region"].isin(wanted)]
    if results.dataset.regions is None:
        table = table.drop(columns="region")
    if (sort_by, descending) != (0, False) and sort_by < table.shape[1]:
        table = table.sort_values(table.columns[sort_by], ascending=not descending, kind="stable")
    names = {"rank": "#", "region": "Region", "score": "Score"}
    for name in results.shown:
        names[f"rank_{name}"] = f"{results.title_of(name)} #"
    whole_mm = np.array_equal(results.dataset.grid.affine, results.dataset.grid.affine.round())
    formats = dict.fromkeys("xyz", ".0f" if whole_mm else ".1f") | {"Score": ".3g"}
    listing = Listing(
        title_of(selection.selector), table.rename(columns=names), targets=table.index.to_numpy(), formats=formats
    )
    if (np.diff(selection.ranking.finite_scores[selection.voxels(view.k)]) > 1e-6).any():
        listing.note = f"Not by score alone: {selection.method.ordered_by}."
    return listing
