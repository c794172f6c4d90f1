"""The answer in a sentence: they agree, or who does not."""

from collections.abc import Sequence

from ..core.messages import Verdict
from .report.document import Tone
from .results import NOT_MADE, Comparison

PHRASES = {
    Verdict.FAILED: "failed",
    Verdict.DIVERGED: "diverged",
    Verdict.WRONG_OBJECTIVE: "minimised another objective",
    Verdict.NOT_CONVERGED: "stopped short of the optimum",
    Verdict.CLOSE: "came close to the optimum",
    Verdict.OPTIMAL: "reached the optimum",
    Verdict.UNSUPPORTED: "cannot do this job",
    Verdict.UNAVAILABLE: "could not run (not installed)",
}


def listed(names: Sequence[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else "".join(names)


def tone(result: Comparison) -> Tone:
    verdicts = {run.verdict for run in result.runs.values()} - {Verdict.OPTIMAL, *NOT_MADE}
    if not verdicts:
        return "good"
    return "warning" if verdicts <= {Verdict.CLOSE, Verdict.NO_OPTIMUM} else "bad"


def conclusion(result: Comparison) -> str:
    runs = result.runs.values()
    groups = {verdict: [r.backend for r in runs if r.verdict == verdict] for verdict in PHRASES}
    clauses = {v: f"{listed(names)} {PHRASES[v]}" for v, names in groups.items() if names}
    if result.runs["reference"].verdict == Verdict.NO_OPTIMUM:
        lead = "There is no optimum to agree on: the data are separable and there is no penalty"
        return "; ".join([lead, *clauses.values()]) + "."
    if not result.agree:
        return f"They do not agree: {'; '.join(clauses.values())}."
    others = [name for name in groups[Verdict.OPTIMAL] if name != "reference"]
    lead = "Only the reference ran, and it certified the optimum"
    if others:
        worst = max(run.distance or 0.0 for run in runs)
        lead = f"They agree: {listed(others)} reached the certified optimum, to {worst:.0e} of "
        lead += "the largest weight"
    return "; ".join([lead, *(clauses[v] for v in NOT_MADE if v in clauses)]) + "."
