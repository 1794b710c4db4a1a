"""Where the selected voxels lie, as in Pujara's Figure 16, and what the selectors share."""

import numpy as np

from ...results import tables
from ...results.methods import title_of
from ...results.results import Results
from ..charts import Cells, Chart, Listing, Series, Sheet, ticks
from ..colours import selector_colour
from ..view import View

_MEASURES = {
    "Voxel count": ("count", "Selected voxels", 1),
    "Share of the region": ("share_of_region", "% of the region's voxels", 100),
    "Enrichment": ("enrichment", "Times as many as by chance", 1),
}
_MOST_REGIONS = 40


def region_chart(view: View, results: Results) -> Chart:
    column, label, factor = view.choose("Measure", _MEASURES)
    table = tables.region_table(results, [view.k])
    totals = table.groupby("region")[column].sum().sort_values(ascending=False, kind="stable")
    regions = totals.index[:_MOST_REGIONS]
    width, series, shared = 0.84 / len(results.shown), [], []
    for index, (name, selection) in enumerate(results.shown.items()):
        own = table[(table["selector"] == name) & table["region"].isin(regions)]
        x = regions.get_indexer(own["region"]) - 0.42 + (index + 0.5) * width
        voxels = selection.voxels(view.k)
        best = dict(zip(results.dataset.region_names(voxels[::-1]), voxels[::-1].tolist(), strict=True))
        colour, targets = selector_colour(name), [best[region] for region in own["region"]]
        series.append(Series("bars", title_of(name), x, own[column] * factor, colour, size=width, targets=targets))
        if column == "count" and len(results.shown) > 1:
            shared.append(Series("bars", "also chosen by another", x, own["shared"], "text", size=0.2 * width))
    title = "Selected voxels by region" + (
        f" (the first {len(regions)} of {len(totals)})" * (len(totals) > len(regions))
    )
    return Chart(title, "", label, series + shared, x_ticks=ticks(list(regions)), sideways=True, width=3)


def overlap_chart(results: Results, k: int) -> Chart:
    names = list(results.shown)
    sizes = np.array([selection.count(k) for selection in results.shown.values()])
    shared, chance = np.diag(sizes), np.zeros((len(names), len(names)))
    for row in tables.overlap_table(results, k).itertuples():
        a, b = names.index(row.selector), names.index(row.other)
        shared[a, b] = shared[b, a] = row.shared
        chance[a, b] = chance[b, a] = row.by_chance
    brief = len(names) > 4
    text = [
        [f"{count}" if a == b or brief else f"{count} ({chance[a, b]:.2g})" for b, count in enumerate(row)]
        for a, row in enumerate(shared)
    ]
    return Chart(
        "Shared voxels" + ("" if brief else " (and by chance)"),
        cells=Cells(shared, 0, max(sizes.max(), 1), text),
        x_ticks=ticks([f"{index + 1}" for index in range(len(names))]),
        y_ticks=ticks([f"{title_of(name)}  {index + 1}" for index, name in enumerate(names)]),
    )


def regions_sheet(view: View) -> Sheet:
    results = view.need_selections()
    items: list[Chart | Listing] = [region_chart(view, results)]
    if len(results.shown) > 1:
        items.append(overlap_chart(results, view.k))
    regions = results.dataset.regions
    if regions is None:
        return Sheet("No atlas: choose one in the Data panel to name the regions", items)
    return Sheet(
        f"Regions of {regions.atlas}", items, "Descriptive: selected on all the data. Click a bar to go there."
    )
