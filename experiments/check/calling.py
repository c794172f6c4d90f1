"""Finds a way to call the code that works: the types of X and y, and the sizes that it accepts."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from ...core.arrays import Theta
from ...core.explain.data import Data
from ...core.messages import Cause
from ..worker import WorkerError
from . import faults
from .hosted import Feed, Returned
from .inspection import Inspection
from .probes import PROBE_ROWS, varied
from .program import Program, tolerating_exceptions
from .readings import Reading, readings
from .rules import textbook

SMALL_LR = 1e-3
# Code that reports every so many steps may fail when it is given fewer.
MANY_STEPS = 1000


@dataclass(frozen=True)
class Setup:
    """The code, with made-up data that it accepts and the ways to read its answer."""

    program: Program
    probe: Data
    readings: list[Reading]
    lead: int
    """Steps added to every call, for code that cannot take few."""
    their_rows: int

    @property
    def likeliest(self) -> Reading:
        return self.readings[0]

    def after(
        self, steps: int, lr: float, data: Data | None = None, reading: Reading | None = None
    ) -> Theta | None:
        """Its weights; by default on the probe, and as they are likeliest to be read."""
        data, reading = data or self.probe, reading or self.likeliest
        return self.program.weights(data, reading, lr, self.lead + steps)

    def finding(self, cause: Cause) -> Inspection:
        """For code of which nothing else is known."""
        return Inspection((cause,), self.likeliest, textbook(self.likeliest.outputs))


class Stuck(Exception):
    """The code cannot be checked any further."""

    def __init__(self, cause: Cause, *more: Cause, faulty: bool = True) -> None:
        self.causes, self.faulty = (cause, *more), faulty


def establish(program: Program, theirs: Data) -> Setup:
    """Leaves `program.feed` at one that works. Raises Stuck, or WorkerError for a hang."""
    given, (n, d) = program.feed, theirs.rows.shape
    # The weights' shape must not be mistaken for the classes'.
    few = 5 if theirs.n_classes < 5 else theirs.n_classes + 1
    unread: Cause | None = None
    broadcast: Cause | None = None
    for size in dict.fromkeys([(PROBE_ROWS, few), (PROBE_ROWS, d), (n, d)]):
        probe = varied(*size, theirs.n_classes)
        for feed, lead in _ways(program, given):
            if broadcast and feed.column_start == given.column_start:
                break
            program.feed = feed
            with tolerating_exceptions():
                short = program.call(probe, SMALL_LR, lead + 2)
                long = program.call(probe, SMALL_LR, lead + 3) if program.takes_steps else short
                if found := readings(short, long, probe.n_features, probe.n_classes):
                    return Setup(program, probe, found, lead, n)
                if (feed.turned, feed.column_start) != (given.turned, given.column_start):
                    continue  # a guess at the shapes is not held against the code
                if evidence := broadcast_evidence(short, probe, table=True):
                    broadcast = broadcast or faults.broadcast(evidence)
                    continue  # the shape of the start, which it was given, may be to blame
                unread = unread or _unreadable(short, probe)
                break
        if broadcast:
            raise Stuck(_unless_meant(broadcast, given))
    program.feed = given
    if unread:
        raise Stuck(unread, faulty=unread.code == "no_weights")
    try:
        program.call(theirs, SMALL_LR, 2)
    except WorkerError as error:
        raise Stuck(*_likely_slip(program, probe, error), faults.stopped(error)) from None
    message = "It runs on your data, but raises an error on made-up data of the same shape."
    fix = "Let it use only its arguments: take the sizes from X.shape and the classes from y."
    raise Stuck(Cause("not_replayable", message, fix), faulty=False)


def broadcast_evidence(returned: Returned, probe: Data, *, table: bool) -> str | None:
    """Where the weights (`table`), or else the intercept, came back with an entry for each row."""
    n, d = probe.rows.shape
    for array in returned.values():
        wanted = array.size in (n * d, n * (d + 1), n * n) if table else array.size == n
        if wanted and n in array.shape:
            return f"given {n} rows of {d} features, it returned an array of shape {array.shape}."
    return None


def _ways(program: Program, given: Feed) -> Iterator[tuple[Feed, int]]:
    """As given; then other types. y is never made a column, which would hide a broadcast."""
    yield given, 0
    if program.signature.takes("weights"):
        yield replace(given, column_start=not given.column_start), 0
    labels = ("int64", "float64")
    feeds = [replace(given, label_type=kind) for kind in labels]
    feeds += [replace(given, row_type="float32", label_type=kind) for kind in ("float32", "int64")]
    for container in ("numpy", *["torch"] * program.uses_torch(), "pandas", "lists"):
        yield from ((replace(feed, container=container), 0) for feed in feeds)
    if program.takes_steps:
        yield given, MANY_STEPS
    yield replace(given, turned=True, column_start=True), 0


def _unreadable(returned: Returned, probe: Data) -> Cause:
    fix = "Return (w, b), or one vector that holds both."
    if not returned:
        return Cause("no_weights", "It returns no weights.", fix)
    message = f"For {probe.n_features} features and {probe.n_classes} classes it returned shapes "
    shapes = ", ".join(str(array.shape) for array in list(returned.values())[:6])
    return Cause("unreadable", f"{message}{shapes}, and none can be the weights.", fix)


def _likely_slip(program: Program, probe: Data, error: WorkerError) -> Iterator[Cause]:
    if faults.RAW_SCORES_RAISE in error.message:
        yield faults.SIGMOID_MISSING
    elif error.code == "exception":
        given = program.feed
        program.feed = replace(given, column=not given.column)
        with tolerating_exceptions():
            program.call(probe, SMALL_LR, 2)
            right, wrong = ("(n, 1)", "(n,)") if program.feed.column else ("(n,)", "(n, 1)")
            message = f"It runs when y has shape {right} but not {wrong}: a column (n, 1) meets "
            message += "a row (n,), and they broadcast or clash."
            yield _unless_meant(replace(faults.broadcast(""), message=message), given)


def _unless_meant(broadcast: Cause, given: Feed) -> Cause:
    """Code that is right for y as a column looks the same."""
    hint = " If it is meant to be given y as (n, 1), check it so: logitlab.check(fit, X, y)."
    return broadcast if given.column else replace(broadcast, fix=broadcast.fix + hint)
