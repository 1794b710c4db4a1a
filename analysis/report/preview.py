"""What the import dialog shows before anything is loaded."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ..data.plan import Plan, make_plan
from ..data.source import Source
from .charts import Chart, Listing
from .colours import label_colours
from .sheets.samples import design_chart


@dataclass
class Preview:
    summary: str
    notices: list[str]
    pairing: Listing
    samples: Listing
    design: Chart


def _pairing(plan: Plan) -> pd.DataFrame:
    samples = plan.samples
    if not plan.runs:
        return samples[["image", "label", "subject", "run"]].rename(columns=str.capitalize)
    rows = [
        {
            "Image": run.image.path.name,
            "Conditions from": Path(run.events_name or plan.source.labels or "").name,
            "Subject": samples["subject"][run.rows.start],
            "Run": samples["run"][run.rows.start],
            "Volumes": run.rows.stop - run.rows.start,
            "TR (s)": run.tr,
        }
        for run in plan.runs
    ]
    return pd.DataFrame(rows)


def preview(source: Source) -> Preview:
    plan = make_plan(source)
    samples, series = plan.samples, plan.kind == "series"
    counts = samples["label"][samples["label"] != ""].value_counts().sort_index()
    what = (
        f"{len(plan.runs)} runs, {len(samples):,} volumes, lag {plan.lag:g} s" if series else f"{len(samples):,} maps"
    )
    conditions = ", ".join(f"{name} {count}" for name, count in counts.head(12).items()) + ", …" * (len(counts) > 12)
    columns = ["image", "volume", "label", "run", "subject"]
    return Preview(
        f"{what}: {conditions}",
        plan.notices,
        Listing("Pairing", _pairing(plan)),
        Listing("Samples", samples[columns].rename(columns=str.capitalize)),
        design_chart(samples, label_colours(list(counts.index[:30]), source.gap_label), series),
    )
