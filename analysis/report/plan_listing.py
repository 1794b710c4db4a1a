"""The plan's tables as the window shows them."""

import pandas as pd

from ..data.corrections import COLUMNS
from .charts import Listing

FILE_COLUMNS = ("events", "confounds", "mask")
_WHILE_EMPTY = {"confounds": "none", "mask": "computed"}


def plan_listing(plan: pd.DataFrame) -> tuple[Listing, list[str]]:
    """The plan's table, and its own name for each column on show.

    How a column was matched stands under its heading if all the rows agree, and otherwise in a column beside it.
    """
    shown = {"image": ("Image", plan["image"])}
    has_volumes = bool((plan["volumes"] > 1).any())
    if has_volumes:
        shown["volumes"] = ("Volumes", plan["volumes"].astype(str))
    shown["labels"] = ("Labels", plan["labels"])
    for name in COLUMNS:
        is_empty = not plan[name].any()
        if is_empty and name in ("events", "confounds") and not has_volumes:
            continue
        title, ways = name.capitalize(), plan[f"{name}_how"].unique()
        if len(ways) > 1:
            shown[name] = (title, plan[name])
            shown[f"{name}_how"] = (f"{title}\nmatched by", plan[f"{name}_how"])
        elif is_empty:
            shown[name] = (f"{title}\n{_WHILE_EMPTY.get(name, '')}".strip(), plan[name])
        else:
            shown[name] = (f"{title}\n{ways[0]}".strip(), plan[name])
    return Listing("Plan", pd.DataFrame(dict(shown.values()))), list(shown)


def left_out_listing(left_out: pd.DataFrame) -> Listing:
    """Each file that was found and is not used, with the reason."""
    return Listing("Left out", left_out.rename(columns=str.capitalize))
