"""Many subjects, analysed one by one."""

import numpy as np

from ...core.notices import as_notice
from ...results.description import GRADED
from ...results.group import count_text, in_common_space, region_counts, subject_table
from ...results.methods import title_of
from ...results.results import Results
from ..charts import Chart, Listing, Series, Sheet, ticks
from ..colours import selector_colour
from ..view import Empty, View
from .scores import Items, axis_of, graded_name

SUBJECT = "Subject"
_MAX_REGIONS = 30


def _scores(group: Results) -> Listing:
    table = subject_table(group)
    names = []
    for selector, k, classifier in table[["selector", "k", "classifier"]].itertuples(index=False):
        if classifier == GRADED:
            names.append(graded_name(selector, classifier))
            continue
        parts = [title_of(selector)]
        if k:
            parts.append(f"{k:,}")
        if len(group.analysis.classifiers) > 1:
            parts.append(classifier)
        names.append(", ".join(parts))
    subjects = table.columns.drop(["selector", "k", "classifier", "mean"])
    shown = table[["mean", *subjects]].rename(columns={"mean": "Mean"})
    formats = dict.fromkeys(shown.columns, ".1%" if group.metric.percent else ".2f")
    shown.insert(0, " ", names)
    return Listing(axis_of(group)[0], shown, width=3, formats=formats)


def _regions(group: Results, k: int) -> Chart:
    counts = region_counts(group, k)
    regions = list(counts["region"].unique()[:_MAX_REGIONS])
    selectors = list(group.first_subject.at(k))
    width = 0.84 / len(selectors)
    series = []
    for index, name in enumerate(selectors):
        rows = counts[(counts["selector"] == name) & counts["region"].isin(regions)]
        x = np.array([regions.index(region) for region in rows["region"]]) - 0.42 + (index + 0.5) * width
        series.append(Series("bars", title_of(name), x, rows["subjects"], selector_colour(name), size=width))
    return Chart("Subjects who select each region", "", "Subjects", series, x_ticks=ticks(regions), sideways=True)


def subjects_sheet(view: View) -> Sheet:
    """Each subject's score and their mean, and the regions that they select."""
    group = view.group
    if group is None:
        raise Empty("Press Run to analyse the subjects one by one.")
    view.choose(SUBJECT, list(group.subjects))
    items: Items = []
    if group.first_subject.evaluations:
        items.append(_scores(group))
    if group.dataset.regions and group.first_subject.shown:
        items.append(_regions(group, view.k))
    note = " ".join(f"{name} was left out: {as_notice(problem).text}" for name, problem in group.failures.items())
    hint = "The other panels show the chosen subject."
    if in_common_space(group) and group.first_subject.shown:
        hint += " Maps of how many subjects select each voxel are among the layers."
    headline = count_text(group)
    if group.failures:
        headline += f", {len(group.failures)} failed"
    return Sheet(headline, items, note, hint)
