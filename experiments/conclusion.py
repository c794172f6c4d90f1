"""The answer in a sentence: they agree, or who does not."""

from collections.abc import Sequence

from ..core.causes import IN_BRIEF
from ..core.data.wording import joined
from ..core.messages import Verdict
from .inference_view import by_class
from .report.document import Tone
from .results import NOT_MADE, Comparison, Run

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


def tone(result: Comparison) -> Tone:
    if result.command == "fit":
        return "quiet" if result.inference else "warning"
    verdicts = {run.verdict for run in result.runs.values()} - {Verdict.OPTIMAL, *NOT_MADE}
    if not verdicts:
        return "good"
    return "warning" if verdicts <= {Verdict.CLOSE, Verdict.NO_OPTIMUM} else "bad"


def conclusion(result: Comparison) -> str:
    if result.command == "fit":
        return _associations(result) if result.inference else _no_inference(result)
    runs = result.runs.values()
    groups = {verdict: [run for run in runs if run.verdict == verdict] for verdict in PHRASES}
    clauses = {verdict: _clause(verdict, group) for verdict, group in groups.items() if group}
    if result.runs["reference"].verdict == Verdict.NO_OPTIMUM:
        lead = "There is no optimum to agree on: the data are separable and there is no penalty"
        return "; ".join([lead, *clauses.values()]) + "."
    if not result.agree:
        return f"They do not agree: {'; '.join(clauses.values())}."
    others = [run.backend for run in groups[Verdict.OPTIMAL] if run.backend != "reference"]
    lead = "Only the reference ran, and it certified the optimum"
    if others:
        worst = max(run.distance or 0.0 for run in runs)
        lead = f"They agree: {joined(others)} reached the certified optimum, to {worst:.0e} of "
        lead += "the largest weight"
    return "; ".join([lead, *(clauses[v] for v in NOT_MADE if v in clauses)]) + "."


def _clause(verdict: Verdict, runs: Sequence[Run]) -> str:
    codes = dict.fromkeys(cause.code for run in runs for cause in run.causes)
    reasons = [IN_BRIEF[code] for code in codes if code in IN_BRIEF]
    why = f" ({', '.join(reasons)})" if reasons else ""
    return f"{joined([run.backend for run in runs])} {PHRASES[verdict]}{why}"


def _no_inference(result: Comparison) -> str:
    if result.recipe.C is not None:
        return "The penalty shrinks these weights, so they have no standard errors or p-values."
    if result.runs["reference"].verdict != Verdict.NO_OPTIMUM:
        return str(result.why_no_inference)
    return (
        "There are no estimates, because of separation. Leave out the columns named (--drop), "
        "or add a penalty (--C 1), which gives weights but no standard errors."
    )


def _associations(result: Comparison) -> str:
    assert result.inference
    data, tables = result.data, by_class(result.inference).values()
    rows = [(term, row) for terms in tables for term, row in terms.items() if term != "intercept"]
    clear = [(term, row) for term, row in rows if row["p"] is not None and row["p"] < SIGNIFICANT]
    clear.sort(key=lambda pair: -abs(pair[1]["z"] or 0))
    lead, level = f"On {result.inference.n:,.10g} rows,", f"p < {SIGNIFICANT}"
    if all(row["p"] is None for _, row in rows):
        return "The features determine one another, so no weight can be told from the others."
    if not clear and (joint := result.inference.lr_p) is not None and joint < SIGNIFICANT:
        together = f"the features together are associated with {data.target} ({level})"
        return f"{lead} {together}, but no single term stands out."
    if not clear:
        return f"{lead} no feature has a clear association with {data.target} ({level})."
    if len({term for term, _ in clear}) > 1:
        level = f"each {level}"
    if len(data.classes) > 2:
        terms = _some([term for term, _ in clear])
        return f"{lead} {data.target} is associated with {terms} ({level} for some class)."
    moves = [
        f"{verb} with {_some(names)}"
        for verb, sign in (("rise", 1), ("fall", -1))
        if (names := [term for term, row in clear if row["coef"] * sign > 0])
    ]
    event = f"{data.target} is {data.classes[1]}"
    return f"{lead} the odds that {event} {', and '.join(moves)} ({level})."


def _some(names: Sequence[str]) -> str:
    names = list(dict.fromkeys(names))
    more = len(names) - MOST_TERMS_NAMED
    return joined([*names[:MOST_TERMS_NAMED], f"{more:,} more"] if more > 1 else names)
