"""Which files make a data set, and how it is prepared."""

from pathlib import Path
from typing import Annotated, Literal

from ..core.parameters import Settings, about

REST = "rest"
Kind = Literal["series", "maps"]


class Cleaning(Settings):
    """What is done to each run of a time series. Maps are never cleaned."""

    detrend: Annotated[bool, about("Remove each run's linear drift.")] = True
    scaling: Annotated[
        Literal["z", "percent", "none"], about("Scale each voxel within its run: z-scores, percent change or none.")
    ] = "z"
    baseline: Annotated[
        str | None, about("Subtract each run's mean in this condition, such as rest, instead of its whole mean.")
    ] = None
    temporal_kernel: Annotated[bool, about("Smooth in time with Pujara's kernel [.1 .2 .4 .2 .1].")] = False


class Simulation(Settings):
    """The simulated study: a whole brain in MNI space whose informative voxels are known."""

    runs: Annotated[int, about("Runs of 124 volumes.", ge=2, le=40)] = 6
    voxel_size: Annotated[float, about("The side of a voxel, in mm.", ge=2, le=12)] = 3.0
    effect: Annotated[float, about("The signal's strength; 1 is the example's.", ge=0, le=20)] = 1.0
    radius: Annotated[float, about("The radius of each region, in mm.", ge=1, le=30)] = 9.0
    smoothness: Annotated[int, about("Rounds of blurring of the noise; 0 leaves it white.", ge=0, le=8)] = 1
    seed: Annotated[int, about("The seed of the noise.", ge=0)] = 0


class Source(Settings):
    images: Annotated[tuple[Path, ...], about("4-D runs or 3-D maps.")] = ()
    labels: Annotated[
        Path | None, about("A table with a row for each volume or map: label, and optionally run, subject, image.")
    ] = None
    events: Annotated[tuple[Path, ...], about("One BIDS events file for each run.")] = ()
    kind: Annotated[Kind | None, about("Whether 4-D files are time series or stacks of maps, such as betas.")] = None
    tr: Annotated[float | None, about("The repetition time, in seconds.", "TR (s)", gt=0, le=30)] = None
    lag: Annotated[
        float | None, about("The haemodynamic lag in seconds: 4 with events, 0 with labels.", "Lag (s)", ge=0, le=30)
    ] = None
    label_column: Annotated[str | None, about("The column of conditions, if not label or trial_type.")] = None
    run_column: Annotated[str | None, about("The column of runs, if not run.")] = None
    subject_column: Annotated[str | None, about("The column of subjects, if not subject.")] = None
    letter_case: Annotated[
        Literal["merge", "keep"] | None, about("Whether labels such as Face and face are one condition or two.")
    ] = None
    mask: Annotated[str | None, about("A mask image. By default the mask is computed.")] = None
    mask_threshold: Annotated[float, about("Where a mask of probabilities is cut.", gt=0, lt=1)] = 0.5
    space: Annotated[
        Literal["mni", "native"] | None, about("Whether the images are in MNI space, where the header does not say.")
    ] = None
    atlas: Annotated[str | None, about("AAL3 (the default in MNI space), AAL, HCPEx, or a label image.")] = None
    atlas_labels: Annotated[Path | None, about("The table that names the label image's regions.")] = None
    regions: Annotated[tuple[str, ...], about("Use only these atlas regions; * matches any text.")] = ()
    gap_label: str = REST  # the label of time outside every event
    cleaning: Cleaning = Cleaning()
    simulation: Simulation | None = None
