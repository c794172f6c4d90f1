"""Code whose steps match no known update, judged by where long runs end."""

from . import faults
from .calling import Setup
from .inspection import Inspection
from .probes import resized
from .resting import AT_REST, ELSEWHERE, NOISE, Run, at_rest, carried, long_runs
from .symptoms import climbs, named_fault


def by_its_end(setup: Setup, lr: float) -> Inspection:
    runs = []
    for run in long_runs(setup.program, setup.probe, setup.readings, lr, setup.lead):
        runs.append(run)
        sound = run.sound
        if sound.left_unpenalised < AT_REST / 10 or (sound.left < AT_REST and run.settled):
            return _at_an_optimum(setup, run)
        if run.settled and (run.named or sound.left > ELSEWHERE) and len(runs) > 2:
            break
    if not (runs and runs[-1].settled) and climbs(setup):
        return setup.finding(faults.UPHILL)
    if not runs:
        return setup.finding(faults.UNDECIDED)
    last, best = runs[-1], min(runs, key=lambda run: run.sound.left_unpenalised)
    if named := named_fault(setup, last):
        return Inspection(faults.of_rule(named.rule), named.reading, named.rule)
    if best.sound.left_unpenalised < 3 * AT_REST and best.unsound.left > best.sound.left / 2:
        return Inspection((), best.sound.reading, best.sound.rule, rough=True)
    elsewhere = last.settled and min(run.sound.left for run in runs) > NOISE
    return setup.finding(faults.RESTS_ELSEWHERE if elsewhere else faults.UNDECIDED)


def _at_an_optimum(setup: Setup, run: Run) -> Inspection:
    rest = run.sound
    strengths = rest.strengths * (rest.left_unpenalised > 10 * rest.left and run.settled)
    if strengths.any():
        fewer = resized(setup.probe, setup.probe.n_rows // 2)
        if (theta := setup.program.weights(fewer, rest.reading, run.lr, run.steps)) is not None:
            again = at_rest(fewer, rest.reading, rest.rule, theta).strengths
            strengths = carried(strengths, again, setup)
    causes = (faults.INTERCEPT_PENALISED,) if strengths[1] else ()
    return Inspection(causes, rest.reading, rest.rule, strengths)
