"""What the Data page shows before anything is loaded."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ..core.errors import InputError
from ..data.source import Source
from ..importing.load import plan_grid
from ..importing.masks import first_look
from ..importing.one_by_one import first_good
from ..importing.plan import Plan, make_plan
from ..importing.sources.recognise import suggestions
from ..space.display import DisplayVolume
from ..space.grid import Grid
from .charts import Chart, Listing
from .colours import label_colours
from .layers import Layer, Style, anatomy_layer, mask_layer
from .sheets.samples import design_chart


@dataclass
class Preview:
    """How the files would be read: the samples, the design, and the mask over a first image."""

    summary: str
    notices: list[str]
    series: bool
    samples: Listing  # its index counts all the volumes, from 0
    design: Chart
    grid: Grid
    layers: list[Layer]


@dataclass(eq=False)
class Outlook:
    """What can be said of a source before it is loaded."""

    choices: dict[str, list[str]] = field(default_factory=dict)  # for the settings that name something in the files
    plan: pd.DataFrame | None = None
    left_out: pd.DataFrame | None = None
    preview: Preview | None = None
    problem: InputError | None = None  # a refusal, or a `Question`


def preview(plan: Plan) -> Preview:
    """Read only the first volumes."""
    source = plan.source
    samples, series, notices = plan.samples, plan.kind == "series", list(plan.inputs.notices)
    grid, _, _ = plan_grid(plan, notices)
    mean = anatomy_layer(
        "Mean of the first volumes", DisplayVolume(np.nan_to_num(first_look(plan.images[0])).mean(axis=3))
    )
    mask = mask_layer(
        f"Mask: up to {grid.n_voxels:,} voxels", grid, np.arange(grid.n_voxels), "#ffb020", Style(outline=True)
    )
    counts = samples["label"][samples["label"] != ""].value_counts().sort_index()
    size = f"{len(samples):,} maps"
    if series:
        size = f"{len(plan.runs)} runs, {len(samples):,} volumes, lag {plan.lag:g} s"
    conditions = ", ".join(f"{name} {count}" for name, count in counts.head(12).items())
    if len(counts) > 12:
        conditions += ", …"
    if not conditions:
        conditions = "no conditions yet. Add events or labels, type them under Samples, or just view."
    if len(counts) > 8 and len(counts) > len(samples) / 2:
        notices.append(
            "Nearly every sample has a different label. If these are scores, tick Continuous or Median split."
        )
    return Preview(
        f"{size}: {conditions}",
        notices,
        series,
        Listing("Samples", samples[["image", "volume", "label", "run", "subject"]].rename(columns=str.capitalize)),
        design_chart(samples, label_colours(list(counts.index[:12]), source.gap_label), series),
        grid,
        [mean, mask],
    )


def look_at(source: Source) -> Outlook:
    """What there is to choose from, and the preview or else why there is none. A choice often mends the problem."""
    outlook = Outlook()
    try:
        outlook.choices = suggestions(source)
        plan = first_good(source, make_plan)
        outlook.plan, outlook.left_out = plan.table, plan.left_out
        outlook.preview = preview(plan)
    except InputError as error:
        outlook.problem = error.with_traceback(None)  # Its frames hold the data.
    return outlook
