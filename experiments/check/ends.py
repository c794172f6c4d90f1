"""Code whose steps match no known update, judged by where long runs end."""

from dataclasses import replace

from ...core.explain.data import Data
from . import faults
from .calling import Setup
from .inspection import Inspection
from .probes import resized
from .program import Program
from .resting import AT_REST, ELSEWHERE, NOISE, Run, at_rest, carried, long_runs
from .rules import textbook
from .symptoms import climbs


def by_its_end(program: Program, setup: Setup, their_rows: int, lr: float) -> Inspection:
    probe, reading = setup.probe, setup.readings[0]
    runs = []
    for run in long_runs(program, probe, setup.readings, lr, setup.lead):
        runs.append(run)
        sound = run.sound
        if sound.left_unpenalised < AT_REST / 10 or (sound.left < AT_REST and run.settled):
            return _at_an_optimum(program, probe, run, their_rows)
        if run.settled and (run.named or run.sound.left > ELSEWHERE) and len(runs) > 2:
            break
    undecided = Inspection("undecided", (faults.UNDECIDED,), reading, textbook(reading.outputs))
    if not (runs and runs[-1].settled) and climbs(program, setup):
        return replace(undecided, code="faulty", causes=(faults.UPHILL,))
    if not runs:
        return undecided
    last, best = runs[-1], min(runs, key=lambda run: run.sound.left_unpenalised)
    if named := last.named:
        return Inspection("faulty", tuple(faults.of_rule(named.rule)), named.reading, named.rule)
    if best.sound.left_unpenalised < 3 * AT_REST and best.unsound.left > best.sound.left / 2:
        return Inspection("correct", (), best.sound.reading, best.sound.rule, rough=True)
    if last.settled and min(run.sound.left for run in runs) > NOISE:
        return replace(undecided, code="faulty", causes=(faults.RESTS_ELSEWHERE,))
    return undecided


def _at_an_optimum(program: Program, probe: Data, run: Run, their_rows: int) -> Inspection:
    rest = run.sound
    strengths = rest.strengths * (rest.left_unpenalised > 10 * rest.left and run.settled)
    if strengths.any():
        fewer = resized(probe, probe.n_rows // 2)
        if (theta := program.weights(fewer, rest.reading, run.lr, run.steps)) is not None:
            again = at_rest(fewer, rest.reading, rest.rule, theta).strengths
            strengths = carried(strengths, again, probe.n_rows, their_rows)
    causes = (faults.of_intercept("penalized"),) if strengths[1] else ()
    return Inspection("faulty" if causes else "correct", causes, rest.reading, rest.rule, strengths)
