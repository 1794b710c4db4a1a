"""Fetching one subject of the Haxby study through nilearn."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from ..core import progress
from ..core.errors import InputError
from ..data.source import Source

_BYTES = 300_000_000
# nilearn can neither report progress nor be stopped, so it runs as a process, and the folder's size is watched.
_FETCH = """
import json, sys
from nilearn.datasets import fetch_haxby
data = fetch_haxby(data_dir=sys.argv[1], subjects=[2], verbose=0)
print(json.dumps([str(data.func[0]), str(data.session_target[0]), str(data.mask)]))
"""


def _size(folder: Path) -> int:
    total = 0
    for path in folder.rglob("*"):
        with suppress(OSError):  # Files come and go as they are unpacked.
            total += path.stat().st_size
    return total


def download_haxby(folder: Path | None = None) -> Source:
    """Fetch one subject of the Haxby study through nilearn."""
    folder = folder or Path(os.environ.get("NILEARN_DATA", "~/nilearn_data")).expanduser()
    command, done = [sys.executable, "-c", _FETCH, str(folder)], 0.0
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            while True:
                size = _size(folder / "haxby2001")
                share = min(size / _BYTES, 0.99)
                with progress.part(max(share - done, 0), f"Downloading the Haxby study: {size / 1e6:.0f} of 300 MB"):
                    done = max(share, done)
                with suppress(subprocess.TimeoutExpired):
                    output, problem = process.communicate(timeout=0.3)
                    break
        finally:
            process.kill()
    if process.returncode:
        cause = (problem.strip().splitlines() or ["no reason given"])[-1][:200]
        raise InputError(
            "The Haxby study could not be downloaded. It needs an internet connection; the simulated example does "
            f"not. A download that was cut short resumes where it stopped. ({cause})"
        )
    images, labels, mask = json.loads(output.strip().splitlines()[-1])
    return Source(images=(Path(images),), labels=Path(labels), mask=mask, tr=2.5, space="native")
