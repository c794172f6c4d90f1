"""`cv`: every backend on the same many splits, with honest intervals."""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from functools import partial
from time import monotonic
from typing import TYPE_CHECKING, Any

from ...backends.registry import Spec, resolve
from ...core.errors import InputError
from ...core.options import RunOptions
from ..runner import Runner
from .options import CvSettings

if TYPE_CHECKING:
    from .journal import Versions
    from .result import CrossValidation

BAR_WIDTH = 24


def cv(
    data: Any = "iris",
    y: Any = None,
    *,
    out: str | os.PathLike[str] | None = None,
    force: bool = False,
    **options: Any,
) -> "CrossValidation":
    """Train every backend on many splits: `repeats` random ones, or `folds` dealt `repeats` times.

    `data`, `y` and the keywords are as for `compare`, and `C` may be a list. With `out`, the
    result is saved in that folder, and an interrupted call resumes from it.
    """
    from ..report.folder import check_destination

    settings = CvSettings.from_keywords(options)
    if out is None:
        return run_cv(data, y, settings)
    check_destination(out, force)
    result = run_cv(data, y, settings, out)
    result.save(out, force)

    from .journal import discard

    discard(out)
    return result


def run_cv(
    source: Any,
    y: Any,
    settings: CvSettings,
    out: str | os.PathLike[str] | None = None,
    show: Callable[[str], None] = lambda _: None,
    note: Callable[[str], None] = lambda _: None,
) -> "CrossValidation":
    if any(hasattr(type(part), "__dask_graph__") for part in (source, y)):
        raise InputError(
            "cv needs rows that fit in memory: pass data.compute(). compare can take more."
        )
    specs, count = resolve(settings.run.backends), settings.split.count
    with ExitStack() as stack:
        score, versions = _workplace(stack, specs, settings.run, show)
        # Imported only now, so that the workers are already loading their frameworks.
        from ...core.data.dataset import load
        from .journal import Journal
        from .splits import require_room
        from .summary import summarise

        show("reading the data")
        dataset = load(source, y, settings.data)
        require_room(dataset, settings.split)
        journal, done = None, {}
        if out is not None and not all(spec.reusable for spec in specs):
            note("This run cannot be resumed: the code of your own backend may change meanwhile.")
        elif out is not None:
            journal = Journal(out, dataset, settings, versions())
            if done := journal.finished(count):
                note(f"Resuming: {len(done):,} of {count:,} splits were already finished.")
            elif journal.stale:
                note(f"Starting afresh: the work in {out} had other data, settings or versions.")
        bar = _Bar(count)
        show(bar.line(len(done)))
        waiting = [number for number in range(count) if number not in done]
        try:
            for scores in stack.enter_context(closing(score(dataset, settings, waiting))):
                if journal:
                    journal.keep(scores)
                done[scores.number] = scores
                show(bar.advanced_to(len(done)))
        except BaseException:
            if journal and (kept := sum(not scores.failed for scores in done.values())):
                note(f"{kept:,} of {count:,} splits are kept in {out}: the same command resumes.")
            raise
    show("summing up")
    return summarise(dataset, settings, [done[number] for number in range(count)])


def _workplace(
    stack: ExitStack, specs: Sequence[Spec], options: RunOptions, show: Callable[[str], None]
) -> tuple[Callable[..., Any], Callable[[], "Versions"]]:
    """A function that scores splits, here or on a cluster, and one that says what is installed."""
    if options.scheduler is None:
        runner = stack.enter_context(Runner(specs, options.timeout))
        from .journal import installed_versions
        from .scoring import score_splits

        return partial(score_splits, runner=runner), partial(installed_versions, specs)
    from ..cluster.connection import connected

    show("reaching the cluster")
    client = stack.enter_context(connected(options.scheduler))
    from ..cluster.spreading import cluster_versions, spread_splits

    versions = cluster_versions(client, specs)
    return partial(spread_splits, client=client, specs=specs), lambda: versions


class _Bar:
    def __init__(self, total: int) -> None:
        self._total = total
        self._first: tuple[int, float] | None = None

    def line(self, done: int) -> str:
        filled = BAR_WIDTH * done // self._total
        return f"{'█' * filled}{'░' * (BAR_WIDTH - filled)} {done:,}/{self._total:,} splits"

    def advanced_to(self, done: int) -> str:
        # The first split waited for imports, so the clock starts after it.
        first, began = self._first = self._first or (done, monotonic())
        if (spent := monotonic() - began) < 1:
            return self.line(done)
        pace = spent / (done - first)
        return f"{self.line(done)}, about {pace * (self._total - done):,.0f} s left"
