"""What was measured of the samples as they were read, before any cleaning. `analysis/quality/` makes it."""

from dataclasses import dataclass
from typing import Literal

from ..core.arrays import Array, Table

FindingKind = Literal["scale", "blank", "spike", "unsteady", "outlier", "motion", "follows-labels"]
MotionSource = Literal["", "confounds", "images"]
FAULTS = ("scale", "blank", "spike", "unsteady")  # the kinds that are hardly ever a property of sound data
CARPET_UNIT = 32  # a carpet's value for one SD


@dataclass(frozen=True)
class Finding:
    """Something that stands out, with the samples concerned and the rules of `leave_out` that would remove them."""

    kind: FindingKind
    text: str
    rows: tuple[int, ...] = ()
    rules: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Quality:
    """Measures of each volume or map that was read. A volume that was left out has none.

    `table` has subject, run, image, volume, label, mean, sd and likeness. Series add dvars and, if motion is known,
    framewise_displacement and displacement in mm.
    """

    table: Table
    carpet: Array  # int8: bands of voxels, from the top of the brain down, x samples
    series: bool
    motion_from: MotionSource
    findings: tuple[Finding, ...]

    @property
    def spoils_results(self) -> bool:
        """Whether some samples are so far off that they would outweigh all the others."""
        return any(finding.kind in ("scale", "blank") for finding in self.findings)

    def flagged_table(self) -> Table:
        """The table, with the kinds of finding that concern each sample."""
        flags = [""] * len(self.table)
        for finding in self.findings:
            for row in finding.rows:
                flags[row] = f"{flags[row]} {finding.kind}".strip()
        return self.table.assign(finding=flags)
