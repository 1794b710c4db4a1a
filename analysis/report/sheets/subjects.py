"""Many subjects, analysed one by one."""

import numpy as np

from ...results.methods import title_of
from ..charts import Chart, Listing, Series, Sheet, ticks
from ..colours import selector_colour
from ..view import Empty, View
from .scores import Items, axis_of

SUBJECT = "Subject"
_MOST_REGIONS = 30


def subjects_sheet(view: View) -> Sheet:
    if not (cohort := view.cohort):
        raise Empty("Press Run to analyse the subjects one by one.")
    view.choose(SUBJECT, list(cohort.members))
    first, table = cohort.first, cohort.by_subject()
    names = [
        title_of(row.selector)
        + f", {row.k:,}" * bool(row.k)
        + f", {row.classifier}" * (len(cohort.analysis.classifiers) > 1)
        for row in table[["selector", "k", "classifier"]].itertuples()
    ]
    shown = table.iloc[:, [-1, *range(3, table.shape[1] - 1)]].rename(columns={"mean": "Mean"})
    formats = dict.fromkeys(shown.columns, ".2f" if first.continuous else ".1%")
    shown.insert(0, " ", names)
    items: Items = [Listing(axis_of(first)[0], shown, width=3, formats=formats)]
    if first.dataset.regions and first.shown:
        counts = cohort.region_counts(view.k)
        regions, selectors = list(counts["region"].unique()[:_MOST_REGIONS]), list(first.at(view.k))
        series, width = [], 0.84 / len(selectors)
        for index, name in enumerate(selectors):
            own = counts[(counts["selector"] == name) & counts["region"].isin(regions)]
            x = np.array([regions.index(region) for region in own["region"]]) - 0.42 + (index + 0.5) * width
            series.append(Series("bars", title_of(name), x, own["subjects"], selector_colour(name), size=width))
        items.append(
            Chart("Subjects who select each region", "", "Subjects", series, x_ticks=ticks(regions), sideways=True)
        )
    note = " ".join(f"{name} was left out: {problem}" for name, problem in cohort.failures.items())
    hint = "The other panels show the chosen subject."
    if cohort.common_space:
        hint += " Maps of how many subjects select each voxel are among the layers."
    headline = cohort.count_text
    if cohort.failures:
        headline += f", {len(cohort.failures)} failed"
    return Sheet(headline, items, note, hint)
