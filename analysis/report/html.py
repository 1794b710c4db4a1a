"""The report: one self-contained page, made from the same sheets as the window's panels."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from importlib import resources
from typing import Any

import jinja2
import tomli_w

from ..results.cohort import Cohort
from ..results.completeness import unfinished_text
from ..results.methods import title_of
from ..results.results import Results
from ..results.versions import UNRECORDED
from ..space.placed import Placed
from .charts import Chart, Listing, Sheet, cell_text
from .layers import Layer, background_layer, busiest_slices, map_layer, selection_layer, viewing_box
from .methods_text import methods_text
from .sheets.checks import stability_sheet
from .sheets.classification import classification_sheet
from .sheets.methods import method_pages, methods_sheet
from .sheets.regions import regions_sheet
from .sheets.samples import samples_sheet
from .sheets.subjects import subjects_sheet
from .sheets.voxel import voxel_sheet
from .svg import chart_svg, slice_svg
from .view import Empty, View

_PAGE_WIDTH = 1040
_MOST_ROWS = 40


@cache
def _template() -> jinja2.Template:
    text = resources.files("voxelsieve.resources").joinpath("report.html").read_text(encoding="utf-8")
    return jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True).from_string(text)


def _item(item: Chart | Listing, total_width: int) -> dict[str, Any]:
    found = {"title": item.title, "width": item.width}
    if isinstance(item, Chart):
        return found | {
            "svg": chart_svg(item, max(_PAGE_WIDTH * item.width // total_width, 230)),
            "legend": item.legend(),
        }
    table = item.table.head(_MOST_ROWS)
    columns = [[cell_text(value, item.formats.get(name, "")) for value in table[name].to_numpy()] for name in table]
    return found | {"head": list(table), "rows": list(zip(*columns, strict=True)), "more": len(item.table) - len(table)}


def _section(title: str, make: Callable[[View], Sheet], view: View, **chosen: str) -> Iterator[dict[str, Any]]:
    try:
        sheet = make(replace(view, chosen=chosen))
    except Empty:
        return
    total = sum(item.width for item in sheet.items)
    yield {
        "title": title,
        "headline": sheet.headline,
        "note": sheet.note,
        "figures": [_item(item, total) for item in sheet.items],
    }


def _brain(results: Results, overlays: list[Layer], k: int, caption: str) -> dict[str, Any]:
    grid, layers = results.dataset.grid, [background_layer(results.dataset), *overlays]
    box, flat = viewing_box(grid, layers), grid.shape.index(1) if 1 in grid.shape else None
    rows = [[slice_svg(layers, k, grid, box, axis, None) for axis in (range(3) if flat is None else [flat])]]
    if flat is None and (masks := [(layer, k) for layer in overlays if layer.selection]):
        rows.append([slice_svg(layers, k, grid, box, 2, index) for index in busiest_slices(masks, grid, 2, 6)])
    return {
        "rows": rows,
        "caption": caption,
        "legend": {layer.name: layer.colour for layer in overlays if layer.selection},
    }


def _page(
    results: Results, brains: list[dict[str, Any]], sections: list[dict[str, Any]], notices: list[str], lead: str = ""
) -> str:
    methods, references = methods_text(results)
    settings = tomli_w.dumps(results.analysis.model_dump(mode="json", exclude_none=True, exclude={"data"}))
    what = "Predicting a score" if results.continuous else " against ".join(results.design.classes)
    return _template().render(
        title=what,
        outline=results.dataset.outline,
        notices=notices,
        brains=brains,
        sections=sections,
        methods=lead + methods,
        references=references,
        versions=results.versions or {"voxelsieve": UNRECORDED},
        settings=settings,
    )


def report(results: Results) -> str:
    k, grid = results.analysis.k[0], results.dataset.grid
    view = View(results.dataset, results, k, conditions=results.design.conditions)
    sections = [*_section("Accuracy", classification_sheet, view)]
    for title, page in (
        ("Significance", "Permutations"),
        ("All results", "Table"),
        ("Voxel counts", "By voxel count"),
        ("Folds", "Folds"),
        ("ROC curves", "ROC"),
        ("Splits", "Splits"),
    ):
        if page != "ROC" or not results.continuous:
            sections += [
                each | {"headline": "", "note": ""} for each in _section(title, classification_sheet, view, Show=page)
            ]
    sections += [*_section("Stability", stability_sheet, view), *_section("Regions", regions_sheet, view)]
    for name, selection in results.shown.items():
        sections += _section(
            f"{title_of(name)}: clusters", regions_sheet, view, View="Clusters", Selector=title_of(name)
        )
        if selection.count(k):
            best = replace(view, cursor=grid.nearest_inside(grid.ijk[selection.ranking.order[0]]))
            sections += _section(f"{title_of(name)}: the best voxel", voxel_sheet, best)
    for page in method_pages(results):
        sections += _section(page, methods_sheet, view, Method=page)
    sections += [each | {"note": ""} for each in _section("Samples", samples_sheet, view)]
    masks = [selection_layer(name, selection, grid) for name, selection in results.at(k).items()]
    caption = "Selected on all the data, so descriptive. Stripes mark voxels that several selectors chose."
    notices = list(results.notices)
    if not results.complete:
        notices.append(unfinished_text(results))
    return _page(results, [_brain(results, masks, k, caption)] if masks else [], sections, notices)


def cohort_report(cohort: Cohort) -> str:
    first, k, brains = cohort.first, cohort.analysis.k[0], []
    for name in first.at(k) if cohort.common_space else ():
        counts = Placed(cohort.count_volume(name, k, first.dataset.grid))
        layer = map_layer(name, counts, True, (0.5, len(cohort.members)))
        caption = (
            f"{title_of(name)}: how many subjects select each voxel, from "
            f"dark red (1) to yellow ({len(cohort.members)})."
        )
        brains.append(_brain(first, [layer], k, caption))
    sections = list(_section("Subjects", subjects_sheet, View(first.dataset, first, k, cohort=cohort)))
    notices = [f"{name} was left out: {problem}" for name, problem in cohort.failures.items()]
    lead = f"{cohort.count_text} were analysed one by one, as follows for the first. "
    return _page(first, brains, sections, notices, lead)
