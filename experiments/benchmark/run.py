"""`benchmark`: run groups of measurements, and keep them with the machine they were made on."""

import os
import platform
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module, metadata
from typing import Any

from ...core.errors import InputError
from ...core.serial import FORMAT, decode, plain
from ..report.document import Cell, Document, Lines, Number, Only, Section, Status, Table, Tone
from ..report.showing import Shown
from .measurement import Measurement

PACKAGES = (
    *("logitlab", "numpy", "scipy", "numba", "polars", "pandas", "torch", "tensorflow"),
    *("scikit-learn", "scikit-learn-intelex", "glum", "skglm", "dask", "dask-ml"),
)


@dataclass(frozen=True, repr=False)
class Benchmark(Shown):
    measurements: tuple[Measurement, ...]
    machine: str
    versions: dict[str, str]

    def to_json(self) -> dict[str, Any]:
        return {"format": FORMAT, "command": "benchmark", **plain(self)}

    @staticmethod
    def from_json(record: dict[str, Any]) -> "Benchmark":
        return decode(Benchmark, record)

    def document(self) -> Document:
        rows = self.measurements
        groups = dict.fromkeys(row.group for row in rows)
        versions = ", ".join(f"{name} {version}" for name, version in self.versions.items())
        details = Lines([(row.name, row.detail) for row in rows if row.detail])
        met = sum(row.speedup >= row.target for row in rows)
        sections = [
            Section(
                "Speed", [_table(name, [r for r in rows if r.group == name]) for name in groups]
            ),
            Section("Workloads", [Only("page", lambda: [details])]),
            Section("Machine", [Lines([("Machine", self.machine), ("Versions", versions)])]),
        ]
        tone: Tone = "good" if met == len(rows) else "warning"
        return Document("Benchmark", f"{met} of {len(rows)} targets are met.", sections, tone)


def benchmark(
    groups: Sequence[str], repeats: int, quick: bool, show: Callable[[str], None]
) -> Benchmark:
    """Each group is a module of this package, with a function `measure`."""
    rows = []
    for group in groups:
        show(f"timing {group}")
        try:
            module = import_module(f"{__package__}.{group}")
            for row in module.measure(repeats=repeats, quick=quick):
                show(f"{group}: {row.name}: {row.speedup:.3g}×")
                rows.append(row)
        except ModuleNotFoundError as error:
            needs = f"The {group} group needs {error.name}"
            raise InputError(f"{needs}: install the extras all and peers.") from error
    found = {name: next(iter(metadata.distributions(name=name)), None) for name in PACKAGES}
    machine = f"{os.cpu_count()} cores, {platform.system()} {platform.machine()}"
    versions = {name: package.version for name, package in found.items() if package}
    return Benchmark(tuple(rows), machine, {"python": platform.python_version(), **versions})


def _table(group: str, rows: Sequence[Measurement]) -> Table:
    cells: list[list[Cell]] = [
        [
            row.name,
            row.baseline,
            Status("met", "good") if row.speedup >= row.target else Status("missed", "bad"),
            *(Number(value, ".3g") for value in (row.seconds, row.baseline_seconds)),
            *(Number(value, ".3g") for value in (row.speedup, row.target)),
        ]
        for row in rows
    ]
    headers = ["job", "against", "", "ours, s", "theirs, s", "speed-up", "target"]
    return Table(group, headers, cells, left=3, title=group.capitalize())
