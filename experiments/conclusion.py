"""The answer in a sentence: they agree, or who does not."""

from collections.abc import Sequence

from ..core.messages import Verdict
from .inference_view import by_class
from .report.document import Tone
from .results import NOT_MADE, Comparison

MOST_TERMS_NAMED, SIGNIFICANT = 5, 0.05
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
    if result.command == "fit":
        return "quiet" if result.inference else "warning"
    verdicts = {run.verdict for run in result.runs.values()} - {Verdict.OPTIMAL, *NOT_MADE}
    if not verdicts:
        return "good"
    return "warning" if verdicts <= {Verdict.CLOSE, Verdict.NO_OPTIMUM} else "bad"


def conclusion(result: Comparison) -> str:
    if result.command == "fit":
        return _associations(result) if result.inference else str(result.why_no_inference)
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


def _associations(result: Comparison) -> str:
    assert result.inference
    data, tables = result.data, by_class(result.inference).values()
    rows = [(term, row) for terms in tables for term, row in terms.items() if term != "intercept"]
    clear = [(term, row) for term, row in rows if row["p"] is not None and row["p"] < SIGNIFICANT]
    clear.sort(key=lambda pair: -abs(pair[1]["z"] or 0))
    lead, level = f"On {data.rows_train:,} rows,", f"p < {SIGNIFICANT}"
    if not clear:
        return f"{lead} no feature has a clear association with {data.target} ({level})."
    if len(data.classes) > 2:
        terms = _some([term for term, _ in clear])
        return f"{lead} {data.target} is associated with {terms} (each {level} for some class)."
    moves = [
        f"{verb} with {_some(names)}"
        for verb, sign in (("rise", 1), ("fall", -1))
        if (names := [term for term, row in clear if row["coef"] * sign > 0])
    ]
    event = f"{data.target} is {data.classes[1]}"
    return f"{lead} the odds that {event} {', and '.join(moves)} (each {level})."


def _some(names: Sequence[str]) -> str:
    names = list(dict.fromkeys(names))
    more = len(names) - MOST_TERMS_NAMED
    return listed([*names[:MOST_TERMS_NAMED], f"{more:,} more"] if more > 1 else names)
