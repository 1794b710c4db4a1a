"""`check` on many subjects' files, without the start of Python. The images are tiny, since no voxel is read."""

import gzip
import tempfile
from pathlib import Path

import nibabel as nib
import numpy as np
import pandas as pd
from scipy.io import savemat
from timing import Row, case, once, wanted

from voxelsieve.analysis.data.source import Source
from voxelsieve.analysis.importing.sources.confounds import MOTION
from voxelsieve.analysis.run import check

N_SUBJECTS = 1000
N_VOLUMES = 20  # A pooled study may have 20,000.
EVENTS = "onset\tduration\ttrial_type\n" + "".join(f"{2 + 20 * n}\t8\t{label}\n" for n, label in enumerate("ababab"))


def _image(*shape):
    return gzip.compress(nib.Nifti1Image(np.zeros(shape, np.int16), np.eye(4)).to_bytes())


def _write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def _bids(root, subjects):
    """One short run each, raw and as fMRIPrep leaves it, with six confounds."""
    run, mask = _image(4, 4, 4, N_VOLUMES), _image(4, 4, 4)
    motion = pd.DataFrame(np.random.default_rng(0).normal(size=(N_VOLUMES, 6)), columns=MOTION)
    confounds = motion.to_csv(sep="\t", index=False).encode()
    _write(root / "dataset_description.json", b"{}")
    _write(root / "task-x_bold.json", b'{"RepetitionTime": 6}')
    for subject in subjects:
        raw = f"{subject}/func/{subject}_task-x"
        derived = f"derivatives/fmriprep/{raw}"
        _write(root / f"{raw}_bold.nii.gz", run)
        _write(root / f"{raw}_events.tsv", EVENTS.encode())
        _write(root / f"{derived}_space-MNI152NLin2009cAsym_desc-preproc_bold.nii.gz", run)
        _write(root / f"{derived}_space-MNI152NLin2009cAsym_desc-brain_mask.nii.gz", mask)
        _write(root / f"{derived}_desc-confounds_timeseries.tsv", confounds)


def _first_levels(root, subjects):
    """Each SPM.mat has the headers of 200 scans, and one contrast."""
    scans = np.array([(f"scan{n}.nii", np.eye(4)) for n in range(200)], [("fname", object), ("mat", object)])
    model = {"xY": {"VY": scans}, "Sess": {"row": np.arange(200)}, "xCon": {"name": "task", "STAT": "T", "c": [1.0]}}
    root.mkdir()
    savemat(root / "model.mat", {"SPM": model}, do_compression=True)
    contrast = _image(4, 4, 4)
    for subject in subjects:
        _write(root / subject / "SPM.mat", (root / "model.mat").read_bytes())
        _write(root / subject / "con_0001.nii.gz", contrast)


@case
def checking():
    subjects = [f"sub-{number + 1:04}" for number in range(N_SUBJECTS)]
    with tempfile.TemporaryDirectory() as scratch:
        bids, levels, sheet = (Path(scratch) / name for name in ("bids", "levels", "participants.tsv"))
        _bids(bids, subjects)
        _first_levels(levels, subjects)
        groups = np.random.default_rng(0).choice(["patient", "control"], N_SUBJECTS)
        pd.DataFrame({"participant_id": subjects, "label": groups}).to_csv(sheet, sep="\t", index=False)
        sources = {
            "maps and a spreadsheet": Source(images=sorted(levels.glob("*/con_0001.nii.gz")), participants=sheet),
            "SPM first levels": Source(first_levels=[levels], participants=sheet),
            "BIDS, pooled": Source(bids=bids),
            "BIDS, each subject": Source(bids=bids, each_subject=True),
        }
        check(Source(bids=bids, subjects=subjects[:2]))  # loads the compiled kernels
        for name, source in sources.items():
            work = f"`check`, {N_SUBJECTS:,} subjects: {name}"
            if wanted(work):
                seconds, outcome = once(lambda source=source: check(source))
                assert outcome.ok, outcome.doubts[0]
                assert len(outcome.plan) == N_SUBJECTS
                yield Row(work, seconds, target="2 s")
