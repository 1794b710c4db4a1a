"""The finished permutations of a long test, kept on disk so that an interrupted run can resume."""

import hashlib
import json
import os
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import platformdirs

from .work import Work

LEAST_SECONDS = 30.0  # shorter tests are not worth the hashing


class Journal:
    """It is only a saving of time, so a disk that cannot be written is no error."""

    def __init__(self, work: Work, seconds: float) -> None:
        self._path = None
        if seconds >= LEAST_SECONDS:
            dataset = work.study.dataset
            about = (
                version("voxelsieve"),
                work.analysis.model_dump_json(),
                dataset.checksums,
                dataset.samples.to_csv(),
            )
            digest = hashlib.sha256(repr(about).encode())
            for row in dataset.values:
                digest.update(row.tobytes())
            home = Path(os.environ.get("VOXELSIEVE_HOME") or platformdirs.user_cache_path("voxelsieve"))
            self._path = home / "unfinished" / f"{digest.hexdigest()}.jsonl"

    def read(self) -> dict[int, Any]:
        found = {}
        if self._path and self._path.exists():
            for line in self._path.read_bytes().splitlines():
                with suppress(ValueError):  # cut short by a kill
                    number, outcome = json.loads(line)
                    found[number] = outcome
        return found

    def add(self, outcomes: dict[int, Any]) -> None:
        if self._path:
            with suppress(OSError):
                self._path.parent.mkdir(parents=True, exist_ok=True)
                with self._path.open("a", encoding="utf-8") as file:
                    file.writelines(
                        "\n" + json.dumps(entry, default=lambda number: number.item()) for entry in outcomes.items()
                    )

    def discard(self) -> None:
        if self._path:
            with suppress(OSError):
                self._path.unlink()
