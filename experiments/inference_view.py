"""The statistician's table."""

from functools import partial
from typing import TYPE_CHECKING, Any

from ..core.statistics.inference import Inference
from .report.document import Block, Cell, Number, Paragraph, Sheet, Table, number

if TYPE_CHECKING:
    import polars as pl


def inference_blocks(inference: Inference, most_rows: float = float("inf")) -> list[Block]:
    """The tables of as many classes as have `most_rows` rows together, or at least of one."""
    tables, blocks = by_class(inference), list[Block]()
    size = len(next(iter(tables.values())))
    shown = list(tables)[: int(max(min(most_rows / size, len(tables)), 1))]
    for name in shown:
        suffix = "" if inference.link == "binary" else f": {against(inference, name)}"
        blocks += _tables(suffix, tables[name])
    if left_out := len(tables) - len(shown):
        blocks.append(Paragraph(f"inference.csv has the other {left_out:,} classes."))
    sheet = Sheet("inference", partial(_frame, inference))
    return [*blocks, Paragraph(fit_in_words(inference)), sheet]


def by_class(inference: Inference) -> dict[str, dict[str, dict[str, Any]]]:
    return {"": inference.table} if inference.link == "binary" else inference.table


def against(inference: Inference, name: str) -> str:
    return f"{name} against {inference.baseline or 'the rest'}"


def fit_in_words(inference: Inference) -> str:
    test = f"Likelihood-ratio χ² {inference.lr_statistic:.2f} on {inference.df_model:,} df"
    if inference.lr_p is not None:
        test += f", p {p_value(inference.lr_p)}"
    return (
        f"Log-likelihood {inference.log_likelihood:.3f}, deviance {inference.deviance:.2f} "
        f"(null {inference.null_deviance:.2f}), on {inference.n:,.10g} rows.\n"
        f"AIC {inference.aic:.2f}, BIC {inference.bic:.2f}, "
        f"McFadden's pseudo-R² {inference.pseudo_r2:.4f}.\n{test}."
    )


def p_value(p: float | None) -> str:
    if p is not None and p < 2e-16:
        return "<2e-16"
    return number(p, ".4f" if (p or 0) >= 1e-3 else ".1e")


def _frame(inference: Inference) -> "pl.DataFrame":
    import polars as pl

    rows = [
        ({} if inference.link == "binary" else {"class": name}) | {"term": term, **row}
        for name, terms in by_class(inference).items()
        for term, row in terms.items()
    ]
    return pl.DataFrame(rows, infer_schema_length=None)


def _tables(suffix: str, terms: dict[str, dict[str, Any]]) -> list[Table]:
    estimates: list[list[Cell]] = [
        [
            name,
            Number(row["coef"], ".6g"),
            Number(row["std_error"], ".4g"),
            Number(row["z"], ".2f"),
            p_value(row["p"]),
            _interval(row["ci_low"], row["ci_high"]),
        ]
        for name, row in terms.items()
    ]
    odds = [
        [
            name,
            _odds(row["odds_ratio"]),
            _interval(row["odds_ratio_low"], row["odds_ratio_high"], odds=True),
            _odds(row["odds_ratio_per_sd"]),
        ]
        for name, row in terms.items()
        if name != "intercept"
    ]
    headers = ["", "coef", "std error", "z", "p", "95% interval"]
    return [
        Table("", headers, estimates, title=f"Coefficients{suffix}"),
        Table("", ["", "per unit", "95% interval", "per SD"], odds, title=f"Odds ratios{suffix}"),
    ]


def _odds(ratio: float | None) -> str:
    """Near 1, the digits that matter come late."""
    return number(ratio, ".7f" if ratio and abs(ratio - 1) < 1e-3 else "#.4g").rstrip(".")


def _interval(low: float | None, high: float | None, *, odds: bool = False) -> str:
    if low is None and high is None:
        return number(None)
    return " to ".join(_odds(end) if odds else number(end, ".3g") for end in (low, high))
