"""`cv`: every backend on the same many splits, with honest intervals."""

import os
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from time import monotonic
from typing import TYPE_CHECKING, Any

from ...backends.registry import resolve
from ..runner import Runner
from .options import CvSettings

if TYPE_CHECKING:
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
    specs, count = resolve(settings.run.backends), settings.split.count
    with ExitStack() as stack:
        score: Callable[..., Any]
        if settings.run.scheduler is None:
            runner = stack.enter_context(Runner(specs, settings.run.timeout))
            # Imported only now, so that the workers are already loading their frameworks.
            from .scoring import score_splits

            score = partial(score_splits, runner=runner)
        else:
            from ..cluster.connection import connected

            show("reaching the cluster")
            client = stack.enter_context(connected(settings.run.scheduler))
            from ..cluster.spreading import spread_splits

            score = partial(spread_splits, client=client, specs=specs)
        from ...core.data.dataset import load
        from .journal import Journal
        from .splits import require_room
        from .summary import summarise

        show("reading the data")
        dataset = load(source, y, settings.data)
        require_room(dataset, settings.split)
        # The user's own backend may have changed in ways that no digest would see.
        resumable = all(spec.reusable for spec in specs)
        journal = Journal(out, dataset, settings, specs) if out and resumable else None
        done = journal.finished(count) if journal else {}
        if done:
            note(f"Resuming: {len(done):,} of {count:,} splits were already finished.")
        show("loading the backends")
        bar = _Bar(count)
        waiting = [number for number in range(count) if number not in done]
        for scores in stack.enter_context(closing(score(dataset, settings, waiting))):
            done[scores.number] = scores
            if journal:
                journal.keep(scores)
            show(bar.at(len(done)))
    return summarise(dataset, settings, [done[number] for number in range(count)])


class _Bar:
    def __init__(self, total: int) -> None:
        self._total = total
        self._first: tuple[int, float] | None = None

    def at(self, done: int) -> str:
        filled = BAR_WIDTH * done // self._total
        line = f"{'█' * filled}{'░' * (BAR_WIDTH - filled)} {done:,}/{self._total:,} splits"
        if self._first is None:  # the first split waited for imports, so the clock starts after it
            self._first = done, monotonic()
            return line
        pace = (monotonic() - self._first[1]) / (done - self._first[0])
        return f"{line}, about {pace * (self._total - done):,.0f} s left"
