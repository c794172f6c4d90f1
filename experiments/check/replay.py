"""Is the code correct? Replay its steps; failing that, one batch's; failing that, see where it ends."""

from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

import numpy as np

from ...core.arrays import Vector
from ...core.explain.data import Data
from ...core.messages import Cause
from ...core.rows import Rows
from ..worker import WorkerError
from . import faults
from .calling import SMALL_LR, Setup, broadcast_evidence
from .probes import PROBE_ROWS, uniform, varied
from .program import Program, dense
from .readings import Reading
from .resting import Rest, Run, at_rest, left_at, long_runs
from .rules import Rule, rules, textbook
from .tracing import NO_LR, lr_for, pace, start_of, trace
from .updates import EXACT, OPTIMIZERS, Path, Update, find_update, first_step

Code: TypeAlias = Literal["correct", "faulty", "undecided"]

# One of these is a single batch for any usual batch size, whether or not a short batch is kept.
BATCH_ROWS = (4, 1, 8, 16, 32, 64, 128, 256)
# Shares of the gradient left: at an optimum; within the noise of batches; clearly somewhere else.
AT_REST, NOISE, ELSEWHERE = 0.01, 0.1, 0.3


@dataclass(frozen=True)
class Inspection:
    code: Code
    causes: tuple[Cause, ...]
    reading: Reading
    rule: Rule
    strengths: Vector = field(default_factory=lambda: np.zeros(3))
    """L2, L2 on the intercept, and L1, on the user's number of rows."""
    optimizer: str | None = None
    """A key of OPTIMIZERS, where the steps were matched."""
    batch: int | None = None
    """The rows of a probe that made a single batch, for code that takes batches."""


def inspect(program: Program, setup: Setup, their_rows: int) -> Inspection:
    probe, likeliest = setup.probe, setup.readings[0]

    def faulty(cause: Cause) -> Inspection:
        return Inspection("faulty", (cause,), likeliest, textbook(likeliest.outputs))

    paths, found = [], None
    for reading in setup.readings:
        if (path := trace(program, probe, reading, setup.lead)) is None:
            continue
        paths.append(path)
        if len(path.thetas) > 2:
            update = find_update(path, rules(reading.outputs))
            if update and (found is None or update.error < found[1].error / 5):
                found = reading, update
            if found and found[1].error < EXACT:
                break
    if found:
        return _replayed(program, setup, *found, their_rows)
    if not paths:
        return faulty(faults.NOT_FINITE)
    if (longest := max(len(path.thetas) for path in paths)) <= 2 and _stays(program, setup):
        return faulty(faults.NO_UPDATE if longest == 1 else faults.SINGLE_STEP)
    opening = (
        first_step(paths[0], textbook(likeliest.outputs)) if len(paths[0].thetas) > 1 else None
    )
    inspection = _in_batches(program, setup, their_rows) or _by_its_end(program, setup, their_rows)
    if inspection.code != "correct" and not inspection.batch:
        returned = program.call(probe, SMALL_LR, setup.lead + 2)
        if likeliest.intercept == "none" and (
            seen := broadcast_evidence(returned, probe, table=False)
        ):
            return faulty(faults.broadcast(seen))
    # The first step shows a sum or a sign, whatever unknown optimizer follows it.
    if opening and not inspection.batch and inspection.reading == likeliest:
        plain = faults.of_update(opening, their_rows)
        if slips := tuple(c for c in plain if c.code in ("sum_for_mean", "wrong_sign")):
            return replace(inspection, code="faulty", causes=slips)
    return inspection


def _replayed(
    program: Program, setup: Setup, reading: Reading, update: Update, their_rows: int
) -> Inspection:
    probe, strengths = setup.probe, update.strengths
    causes = faults.of_update(update, their_rows)
    still, moved = (program.weights(probe, reading, lr, setup.lead + 2) for lr in (NO_LR, SMALL_LR))
    if np.array_equal(still, moved):  # type: ignore[arg-type]
        causes = (faults.LR_IGNORED, *(c for c in causes if c.code not in faults.OF_SIZE))
    if strengths.any():
        fewer = trace(program, _resized(probe, probe.n_rows // 2), reading, setup.lead)
        if fewer and (again := find_update(fewer, [update.rule], [update.optimizer])):
            strengths = _carried(strengths, again.strengths, probe.n_rows, their_rows)
    if not causes and _overflows(program, setup, reading, update):
        causes = (faults.OVERFLOW,)
    code: Code = "faulty" if causes else "correct"
    return Inspection(code, causes, reading, update.rule, strengths, update.optimizer)


def _in_batches(program: Program, setup: Setup, their_rows: int) -> Inspection | None:
    """Replay the update on data that make one batch; then see that many batches get somewhere."""
    if (found := _single_batch(program, setup)) is None:
        return None
    reading, update = found
    size = update.path.data.n_rows
    causes = faults.of_update(update, their_rows, batched=True)
    inspection = Inspection(
        "faulty", causes, reading, update.rule, update.strengths, update.optimizer, size
    )
    if causes:
        return inspection
    many = _resized(setup.probe, PROBE_ROWS * (1 if size == 1 else 4))
    speed = pace(program, many, reading) or 0.0
    # Gradients zeroed once a pass make its length grow with the square of its batches.
    if update.optimizer == "plain":
        quarter = pace(program, Data(many.rows[: many.n_rows // 4], many.n_classes), reading)
        if quarter and speed > 8 * quarter:
            return replace(inspection, causes=(faults.NEVER_ZEROED,))
    l2 = _strength_among_batches(program, reading, update, many.n_rows)
    shared = l2 < 2 * update.strengths[0] * size / many.n_rows and size < many.n_rows / 8
    strengths = update.strengths * [0, 1, 1]
    strengths[0] = update.strengths[0] * size / their_rows if shared else l2
    inspection = replace(inspection, strengths=strengths)
    lefts = []
    for run in long_runs(program, many, [reading], min(lr_for(speed), update.path.lr)):
        lefts.append(left_at(many, reading, update.rule, run.sound.theta, l2, strengths[2]))
        if lefts[-1] < NOISE * (2 if len(lefts) == 4 and not run.settled else 1):
            if _overflows(program, setup, reading, update):
                return replace(inspection, causes=(faults.OVERFLOW,))
            return replace(inspection, code="correct")
        if run.settled and (named := _named(run)):
            return replace(inspection, causes=tuple(faults.of_rule(named.rule)), rule=named.rule)
        # Longer and gentler runs that get no nearer are not held back by noise or by time.
        if len(lefts) > 1 and min(lefts) > ELSEWHERE and 0.8 < lefts[-1] / lefts[-2] < 1.25:
            return replace(inspection, causes=(faults.BATCHES,))
    return replace(inspection, code="undecided", causes=(faults.UNDECIDED,))


def _strength_among_batches(program: Program, reading: Reading, update: Update, n: int) -> float:
    """The L2 strength on n rows. One batch cannot show whether it is divided by a count of rows.

    On identical rows x, the loss moves w by x times what it moves b. The penalty does the rest.
    """
    own, one = float(update.strengths[0]), update.path.data
    if not own or OPTIMIZERS[update.optimizer].adaptive or reading.intercept == "none":
        return own
    data = uniform(n, one.n_features, one.n_classes, one.n_classes - 1)
    lr = lr_for(5 * (pace(program, data, reading) or 0.0))
    before, after = (program.weights(data, reading, lr, steps) for steps in (6, 7))
    if before is None or after is None or not np.isfinite(after).all():
        return own
    middle, move = (before + after) / 2, (before - after)[:, -1]
    w, error = middle[:-1, -1], update.rule.gradient(data, middle)[-1, -1]
    measured = (move[:-1] - dense(data)[0] * move[-1]) @ w / (w @ w) * error / move[-1]
    return float(measured) if measured < 0.7 * own else own


def _single_batch(program: Program, setup: Setup) -> tuple[Reading, Update] | None:
    d, n_classes = setup.probe.n_features, setup.probe.n_classes
    probes = [uniform(n, d, n_classes, n_classes - 1) for n in BATCH_ROWS]
    # On identical rows, a step size that may change could stand in for any loss.
    steady = [name for name in OPTIMIZERS if name != "schedule"]
    for probe in (varied(max(6, n_classes), d, n_classes), *probes):
        mixed, moved = probe.rows.y[0] == 0, False
        for reading in setup.readings[:4]:
            if (path := trace(program, probe, reading, setup.lead)) and len(path.thetas) > 4:
                moved, candidates = True, rules(reading.outputs, choices=mixed)
                if update := find_update(path, candidates, OPTIMIZERS if mixed else steady, EXACT):
                    return reading, update
        if moved and not mixed and probe.n_rows > 4:
            break  # these rows were enough for a batch
    return None


def _by_its_end(program: Program, setup: Setup, their_rows: int) -> Inspection:
    probe, reading = setup.probe, setup.readings[0]
    lr = lr_for(pace(program, probe, reading, setup.lead) or 0.0)
    runs = []
    for run in long_runs(program, probe, setup.readings, lr, setup.lead):
        runs.append(run)
        sound = run.sound
        if sound.left_unpenalised < AT_REST / 10 or (sound.left < AT_REST and run.settled):
            return _at_an_optimum(program, probe, run, their_rows)
        if run.settled and (_named(run) or run.sound.left > ELSEWHERE) and len(runs) > 2:
            break
    undecided = Inspection("undecided", (faults.UNDECIDED,), reading, textbook(reading.outputs))
    if not (runs and runs[-1].settled) and _climbs(program, setup):
        return replace(undecided, code="faulty", causes=(faults.UPHILL,))
    if not runs:
        return undecided
    last, best = runs[-1], min(runs, key=lambda run: run.sound.left_unpenalised)
    if named := _named(last):
        return Inspection("faulty", tuple(faults.of_rule(named.rule)), named.reading, named.rule)
    if best.sound.left_unpenalised < 3 * AT_REST and best.unsound.left > best.sound.left / 2:
        return Inspection("correct", (), best.sound.reading, best.sound.rule)
    if last.settled and min(run.sound.left for run in runs) > NOISE:
        return replace(undecided, code="faulty", causes=(faults.RESTS_ELSEWHERE,))
    return undecided


def _at_an_optimum(program: Program, probe: Data, run: Run, their_rows: int) -> Inspection:
    rest = run.sound
    strengths = rest.strengths * (rest.left_unpenalised > 10 * rest.left and run.settled)
    if strengths.any():
        fewer = _resized(probe, probe.n_rows // 2)
        if (theta := program.weights(fewer, rest.reading, run.lr, run.steps)) is not None:
            again = at_rest(fewer, rest.reading, rest.rule, theta).strengths
            strengths = _carried(strengths, again, probe.n_rows, their_rows)
    causes = (faults.of_intercept("penalized"),) if strengths[1] else ()
    return Inspection("faulty" if causes else "correct", causes, rest.reading, rest.rule, strengths)


def _named(run: Run) -> Rest | None:
    """The faulty rule at whose optimum the run ended, if it is clear."""
    clear = run.unsound.left < min(NOISE / 2, run.sound.left / 5) and run.sound.left > 2 * AT_REST
    return run.unsound if clear else None


def _climbs(program: Program, setup: Setup) -> bool:
    reading, probe = setup.readings[0], setup.probe
    start, end = start_of(program, probe, reading), program.weights(probe, reading, SMALL_LR, 20)
    if start is None or end is None or not np.isfinite(end).all():
        return False
    slope = textbook(reading.outputs).gradient(probe, start)
    return bool(
        np.vdot(end - start, slope) > 0.5 * np.linalg.norm(end - start) * np.linalg.norm(slope)
    )


def _overflows(program: Program, setup: Setup, reading: Reading, update: Update) -> bool:
    """Whether it fails once the scores run into thousands, as they do on unscaled features."""
    probe, lr = setup.probe, update.path.lr
    if update.rule.objective.scaling == "none":
        probe = Data(Rows(probe.rows.X * 3000, probe.rows.y), probe.n_classes)  # type: ignore[operator]
    else:
        lr *= 3000
    try:
        returned = program.call(probe, lr, setup.lead + 3, reading)
    except WorkerError as error:
        if error.code != "exception":
            raise
        signs = ("OverflowError", "FloatingPointError", "math domain", "expected a positive input")
        return any(sign in error.message for sign in signs)
    theta = reading.theta(returned, probe.n_features)
    return theta is not None and not np.isfinite(theta).all()


def _stays(program: Program, setup: Setup) -> bool:
    """Whether more steps change nothing, even with enough of them and of rows for any batch."""
    probe, reading = _resized(setup.probe, 2048), setup.readings[0]
    few, many = (program.weights(probe, reading, 0.1, setup.lead + steps) for steps in (2, 200))
    return few is None or many is None or np.array_equal(few, many)


def _resized(probe: Data, n: int) -> Data:
    return probe if n == probe.n_rows else varied(n, probe.n_features, probe.n_classes)


def _carried(strengths: Vector, on_half: Vector, n: int, their_rows: int) -> Vector:
    """A strength that doubles on half the rows is divided by their number."""
    with np.errstate(all="ignore"):
        power = np.nan_to_num(np.log2(np.abs(on_half / strengths)), posinf=0, neginf=0)
    return np.asarray(strengths * (n / their_rows) ** power.round().clip(-1, 1))
