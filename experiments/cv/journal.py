"""Keeps each finished split in the output folder, so that an interrupted run can resume."""

import hashlib
import json
import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import TypeAlias

from ...backends.registry import Spec
from ...core.data.dataset import Dataset
from ...core.errors import InputError
from ...core.serial import decode, dumps
from ..report.folder import RESUME
from .options import CvSettings
from .scores import SplitScores

LIBRARIES = ("logitlab", "numpy", "scipy", "scikit-learn")
# Where the fits run does not change them, and the backends count by what their names resolve to.
IRRELEVANT = ("scheduler", "timeout", "backends")

Versions: TypeAlias = dict[str, str | None]


def installed_versions(specs: Sequence[Spec]) -> Versions:
    backends = {spec.source: str(spec.version) if spec.installed else None for spec in specs}
    return {library: version(library) for library in LIBRARIES} | backends


class Journal:
    """A JSON file per split, in a folder named by a digest of all that the scores depend on."""

    def __init__(
        self,
        out: str | os.PathLike[str],
        dataset: Dataset,
        settings: CvSettings,
        versions: Versions,
    ) -> None:
        job = [
            dataset.fingerprint,
            dataset.target,
            hashlib.sha256(dataset.strata.tobytes()).hexdigest(),
            {name: value for name, value in settings.record().items() if name not in IRRELEVANT},
            versions,
        ]
        digest = hashlib.sha256(json.dumps(job).encode()).hexdigest()
        self._folder = Path(out).expanduser() / RESUME / digest[:32]

    @property
    def stale(self) -> bool:
        """Whether the folder holds unfinished work, but none of this job's."""
        return self._folder.parent.exists() and not self._folder.exists()

    def finished(self, count: int) -> dict[int, SplitScores]:
        found = {}
        for number in range(count if self._folder.exists() else 0):
            with suppress(OSError, ValueError):  # one that is missing or cut short is made again
                found[number] = decode(SplitScores, json.loads(self._file(number).read_bytes()))
        return found

    def keep(self, scores: SplitScores) -> None:
        if scores.failed:  # a crash or a timeout may not happen next time
            return
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            self._file(scores.number).write_text(dumps(scores))
        except OSError as error:
            raise InputError(
                f"Cannot keep the fits in {self._folder}: {error.strerror}."
            ) from error

    def _file(self, number: int) -> Path:
        return self._folder / f"{number}.json"


def discard(out: str | os.PathLike[str]) -> None:
    """Once the run is saved, there is nothing left to resume."""
    shutil.rmtree(Path(out).expanduser() / RESUME, ignore_errors=True)
