"""The statistician's table."""

import math
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

from ..core.statistics.inference import Inference
from .report.document import Block, Cell, Medium, Number, Paragraph, Sheet, Table, number

if TYPE_CHECKING:
    import polars as pl

Terms: TypeAlias = dict[str, dict[str, Any]]

# With longer names, a terminal has room for the odds ratios' intervals alone.
LONGEST_NAME_BESIDE_INTERVALS = 18
INTERVAL = ["95% low", "95% high"]


def inference_blocks(inference: Inference, medium: Medium, most_rows: int) -> list[Block]:
    """The tables of as many classes as have `most_rows` rows together, or at least of one."""
    tables, blocks = by_class(inference), list[Block]()
    size = len(next(iter(tables.values())))
    shown = list(tables)[: max(most_rows // size, 1)]
    for name in shown:
        suffix = "" if inference.link == "binary" else f": {against(inference, name)}"
        if size > most_rows:
            suffix += f" (of {size:,} terms, the {most_rows} with the smallest p)"
        terms = _clearest(tables[name], most_rows)
        roomy = medium == "page" or max(map(len, terms)) <= LONGEST_NAME_BESIDE_INTERVALS
        blocks += [_coefficients(suffix, terms, roomy), _odds_ratios(suffix, terms)]
    if size * len(tables) > most_rows:
        where = "inference.csv" + ", which --out saves," * (medium == "terminal")
        blocks.append(Paragraph(f"{where} has all {size * len(tables):,} rows."))
    sheet = Sheet("inference", partial(_frame, inference))
    return [*blocks, Paragraph(fit_in_words(inference)), sheet]


def by_class(inference: Inference) -> dict[str, Terms]:
    return {"": inference.table} if inference.link == "binary" else inference.table


def against(inference: Inference, name: str) -> str:
    return f"{name} against {inference.baseline or 'the rest'}"


def fit_in_words(inference: Inference) -> str:
    test = f"Likelihood-ratio χ² {inference.lr_statistic:.2f} on {inference.df_model:,} df"
    if inference.lr_p is not None:
        test += f", p = {p_value(inference.lr_p)}".replace("= <", "< ")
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


def _clearest(terms: Terms, most: int) -> Terms:
    kept = set(sorted(terms, key=lambda name: -abs(terms[name]["z"] or 0))[:most])
    return {name: row for name, row in terms.items() if name in kept}


def _coefficients(suffix: str, terms: Terms, with_intervals: bool) -> Table:
    ends = ("ci_low", "ci_high") * with_intervals
    rows: list[list[Cell]] = [
        [
            name,
            Number(row["coef"], "#.5g"),
            Number(row["std_error"], "#.4g"),
            Number(row["z"], "z.2f"),
            Number(row["p"], p_value),
            *(Number(row[end], "#.3g") for end in ends),
        ]
        for name, row in terms.items()
    ]
    headers = ["", "coef", "std error", "z", "p", *INTERVAL * with_intervals]
    return Table("", headers, rows, title=f"Coefficients{suffix}")


def _odds_ratios(suffix: str, terms: Terms) -> Table:
    per_unit = ("odds_ratio", "odds_ratio_low", "odds_ratio_high")
    rows: list[list[Cell]] = [
        [
            name,
            *(Number(row[key], f"#.{_digits(row['std_error'])}g") for key in per_unit),
            Number(row["odds_ratio_per_sd"], "#.4g"),
        ]
        for name, row in terms.items()
        if name != "intercept" and row["std_error"]
    ]
    return Table("", ["", "per unit", *INTERVAL, "per SD"], rows, title=f"Odds ratios{suffix}")


def _digits(std_error: float) -> int:
    """Enough to tell the ends of an odds ratio's interval apart."""
    return min(max(2 - math.floor(math.log10(4 * std_error)), 4), 12)
