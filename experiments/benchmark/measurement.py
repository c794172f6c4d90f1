"""One row of the benchmark's table, and the clock that fills it."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Measurement:
    group: str
    name: str
    seconds: float
    baseline: str
    """What logitlab is held against."""
    baseline_seconds: float
    target: float
    """The speed-up that is wanted."""
    detail: str

    @property
    def speedup(self) -> float:
        return self.baseline_seconds / self.seconds


def median_seconds(job: Callable[[], object], repeats: int = 3, *, at_least: float = 0.0) -> float:
    """The median time of `repeats` calls, or of as many more as fill `at_least` seconds."""
    times: list[float] = []
    while len(times) < repeats or sum(times) < at_least:
        began = time.perf_counter()
        job()
        times.append(time.perf_counter() - began)
    return statistics.median(times)
