"""BIDS data sets, and fMRIPrep's output."""

from collections import Counter
from pathlib import Path

from natsort import natsorted

from ...core.errors import InputError
from ...data.source import Source
from ...files.images import ImageFile, is_image
from .inputs import Inputs, Timing
from .naming import applies_to, entities, inherited, visible
from .onsets import timing_of

_PLACES = ("sub-*/func/", "sub-*/ses-*/func/", "func/", "ses-*/func/", "")
_USUAL_SPACE, _NATIVE = "MNI152NLin2009cAsym", "native"
_VERSIONS = ("echo", "part", "res", "cohort", "desc", "rec")  # entities that tell copies of one acquisition apart


def _bold_files(root: Path) -> list[Path]:
    return natsorted(
        {path for place in _PLACES for path in root.glob(f"{place}sub-*_bold.*") if is_image(path)}, key=str
    )


def find_runs(root: Path) -> list[Path]:
    """fMRIPrep's runs if the folder holds them, or else the raw ones."""
    for folder in (*natsorted(root.glob("derivatives/fmriprep*")), root / "derivatives", root / "fmriprep", root):
        if prepared := [path for path in _bold_files(folder) if entities(path).get("desc") == "preproc"]:
            return prepared
    return _bold_files(root)


def options(runs: list[Path]) -> dict[str, list[str]]:
    """The subjects, tasks and spaces that there are to choose from."""
    keys = {"subjects": ("sub", ""), "task": ("task", ""), "bids_space": ("space", _NATIVE)}
    return {name: natsorted({entities(path).get(*key) for path in runs}) for name, key in keys.items()}


def _narrow(runs: list[Path], key: str, wanted: str | None, flag: str, root: Path) -> list[Path]:
    found = natsorted({entities(path).get(key, _NATIVE) for path in runs})
    wanted = wanted or (found[0] if len(found) == 1 else _USUAL_SPACE if _USUAL_SPACE in found else None)
    if wanted not in found:
        problem = f"there is no {key} '{wanted}'" if wanted else f"there are several {key}s"
        raise InputError(f"{root}: {problem}. Choose one ({flag}) from: {', '.join(found)}.")
    return [path for path in runs if entities(path).get(key, _NATIVE) == wanted]


def chosen_runs(source: Source) -> list[Path]:
    root = source.bids
    assert root
    if not (runs := find_runs(root)):
        raise InputError(f"{root}: no BIDS runs (sub-*/func/*_bold.nii.gz) were found in this folder.")
    if source.subjects:
        wanted, known = {name.removeprefix("sub-") for name in source.subjects}, options(runs)["subjects"]
        if missing := wanted - set(known):
            raise InputError(f"{root}: there is no subject '{missing.pop()}'. It has: {', '.join(known)}.")
        runs = [path for path in runs if entities(path)["sub"] in wanted]
    runs = _narrow(_narrow(runs, "task", source.task, "--task", root), "space", source.bids_space, "--bids-space", root)
    acquisitions = [
        tuple((key, value) for key, value in entities(path).items() if key not in _VERSIONS) for path in runs
    ]
    if repeated := [path.name for path, key in zip(runs, acquisitions, strict=True) if Counter(acquisitions)[key] > 1]:
        raise InputError(
            f"{root}: {repeated[0]} and {repeated[1]} are versions of one run, which would sit on both sides of a "
            "split. Give one of each as images, with their events."
        )
    return runs


def events_file(image: Path) -> Path:
    """Beside the image or above it; for a derivative, in the raw data around it."""
    found = inherited(image, "*events.tsv")
    subject = next((folder for folder in image.absolute().parents if folder.name.startswith("sub-")), None)
    if not found and subject:
        derived, within = subject.parent, image.absolute().relative_to(subject.parent)
        around = [
            *list(derived.parents)[:2],
            derived / "sourcedata",
            derived / "sourcedata" / "raw",
            *(above / raw for above in list(derived.parents)[:2] for raw in ("rawdata", "sourcedata/raw")),
        ]
        found = next((files for raw in around if (files := inherited(raw / within, "*events.tsv"))), [])
    if not found:
        raise InputError(f"{image}: no events file was found for this run, beside it or in the raw data around it.")
    return found[-1]


def _companions(runs: list[Path], pattern: str, same_space: bool = False) -> list[Path]:
    """For each run, the file beside it with its entities. Nothing unless every run has one."""

    def fits(path: Path, run: Path) -> bool:
        general = path.with_name("_".join(part for part in path.name.split("_") if not part.startswith("desc-")))
        return applies_to(general, run) and (
            not same_space or entities(path).get("space") == entities(run).get("space")
        )

    found = [next((path for path in sorted(visible(run.parent, pattern)) if fits(path, run)), None) for run in runs]
    return [path for path in found if path] if all(found) else []


def apart(runs: list[Path]) -> bool:
    """Whether there are several subjects, with no space that they share."""
    found = options(runs)
    return len(found["subjects"]) > 1 and set(found["bids_space"]) <= {_NATIVE, "T1w", "anat", "func", "boldref"}


def from_bids(source: Source) -> Inputs:
    runs = chosen_runs(source)
    subjects, space = options(runs)["subjects"], entities(runs[0]).get("space", _NATIVE)
    if apart(runs) and source.space != "mni":
        raise InputError(
            f"{source.bids}: the subjects are each in their own space, so their voxels cannot be pooled. "
            f"Analyse each subject in turn (--each-subject), or choose one (--subjects) from: {', '.join(subjects)}."
        )
    events = [events_file(run) for run in runs]

    def timings(_: list[Path]) -> list[Timing]:
        return [timing_of(path, source) for path in events]

    inputs = Inputs([ImageFile(run) for run in runs], timings=timings, read=events)
    inputs.masks = list(dict.fromkeys(_companions(runs, "*desc-brain_mask.nii*", same_space=True)))
    inputs.confounds = _companions(runs, "*desc-confounds_*.tsv")
    if entities(runs[0]).get("desc") == "preproc":
        inputs.notices.append(f"fMRIPrep's runs in the space {space} are used.")
    return inputs
