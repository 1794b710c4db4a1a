"""How `voxelsieve check` prints what it found."""

import sys

import pandas as pd

from ...analysis.core.errors import Question
from ...analysis.running.checking import Check, Doubt

_MAX_FILES_A_REASON = 20


def _print_plan(plan: pd.DataFrame) -> None:
    """Empty columns are left out, and what holds for every row is said once."""
    shown, common = {}, []
    for name, column in plan.items():
        heading, is_how, _ = str(name).partition("_how")
        values = column.astype(str)
        if not plan[heading].astype(bool).any() or not values.any():
            continue
        if is_how and values.nunique() == 1:
            common.append(f"{heading}: {values.iloc[0]}")
        elif is_how:
            shown[f"{heading} matched by"] = values.tolist()
        else:
            shown[heading] = values.tolist()
    widths = [max(len(heading), *map(len, values)) for heading, values in shown.items()]
    for row in [list(shown), *zip(*shown.values(), strict=True)]:
        print("  ".join(text.ljust(width) for text, width in zip(row, widths, strict=True)).rstrip())
    if common:
        print(f"In every row, {'; '.join(common)}.")


def _print_left_out(left_out: pd.DataFrame) -> None:
    for reason, files in left_out.groupby("reason", sort=False)["file"]:
        print(f"\nLeft out, because {reason}:")
        for name in files.head(_MAX_FILES_A_REASON):
            print(f"  {name}")
        if len(files) > _MAX_FILES_A_REASON:
            print(f"  and {len(files) - _MAX_FILES_A_REASON:,} more")


def _doubt_text(doubt: Doubt) -> str:
    text = str(doubt.error)
    if doubt.subject:
        text = f"{doubt.subject}: {text}"
    if isinstance(doubt.error, Question) and doubt.supposed:
        return f"Question: {text}\n  The rest of this check supposes the answer '{doubt.supposed}'."
    return f"Refused: {text}"


def print_check(check: Check) -> None:
    """The plan, what was left out and the notices; and the doubts on standard error."""
    if len(check.plan):
        _print_plan(check.plan)
    if len(check.left_out):
        _print_left_out(check.left_out)
    if check.notices:
        print()
    for notice in check.notices:
        print(f"Note: {notice}")
    sys.stdout.flush()
    for doubt in check.doubts:
        print(f"\n{_doubt_text(doubt)}", file=sys.stderr)
    if check.ok:
        print("\nNothing is in doubt. No voxel was read, so the images' values are still unchecked.")
