"""The statistician's table: standard errors, Wald tests, odds ratios and measures of fit."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, TypeAlias

import numpy as np

from ..arrays import Matrix, Theta, Vector
from ..metrics import Z_95
from ..objective import objective
from ..posing import Posed
from ..problem import Problem
from ..scaling import moments
from .collinearity import MAX_FEATURES
from .covariance import standard_errors
from .findings import Examination

MAX_WEIGHTS = 5000
"""The largest information matrix that is inverted: 200 MB."""

Table: TypeAlias = dict[str, dict[str, float | None]]
"""For each term, the intercept first: coef, std_error, z, p, ci_low, ci_high, odds_ratio,
odds_ratio_low, odds_ratio_high and odds_ratio_per_sd."""


@dataclass(frozen=True)
class Inference:
    """Plain JSON values throughout. None stands for a number that does not exist."""

    std_error: dict[str, Any]
    """`coef` and `intercept`, shaped and scaled as a run's."""
    table: dict[str, Any]
    """A `Table` for two classes; otherwise one for each class but `baseline`, by its name."""
    link: str
    """binary, multinomial or ovr."""
    baseline: str | None
    """The class that odds are taken against; None for one-vs-rest."""
    n: float
    """Rows, or the sum of their weights."""
    df_model: int
    """Identified weights beyond those of the null model."""
    df_residual: float
    log_likelihood: float
    """For one-vs-rest, this and what follows are sums over the classes' own fits."""
    null_log_likelihood: float
    deviance: float
    null_deviance: float
    aic: float
    bic: float
    pseudo_r2: float
    """McFadden's."""
    lr_statistic: float
    lr_p: float | None
    """The likelihood-ratio test against the null model; None for one-vs-rest."""

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def why_no_inference(posed: Posed, examination: Examination) -> str | None:
    """A sentence on why there are no standard errors, or None where there are."""
    problem, spanned = posed.problem, examination.dependence
    if problem.penalised:
        return "Standard errors do not hold under a penalty, which biases the weights: use --C inf."
    if examination.separated:
        return "Standard errors do not exist under separation: the weights have no finite optimum."
    if posed.class_weights is not None and (posed.class_weights != 1).any():
        return "Standard errors do not hold with class weights, which are not counts of rows."
    outputs = problem.n_classes - 1 if problem.link == "multinomial" else 1
    if spanned is None or spanned.rank * outputs > MAX_WEIGHTS:
        return (
            f"Standard errors are computed for at most {MAX_FEATURES:,} features "
            f"and {MAX_WEIGHTS:,} weights, and for fewer features than rows."
        )
    return None


def infer(
    posed: Posed,
    theta: Theta,
    features: Sequence[str],
    classes: Sequence[str],
    examination: Examination,
) -> Inference | None:
    """`theta` is the optimum, in the problem's units. Sample weights count as repeated rows."""
    problem, spanned = posed.problem, examination.dependence
    if spanned is None or why_no_inference(posed, examination):
        return None
    own_errors, table_errors = standard_errors(posed, theta, spanned)
    estimates, labels = posed.scaling.to_file_units(theta), [str(name) for name in classes]
    if problem.link == "multinomial":
        estimates = estimates[:, 1:] - estimates[:, :1]
    deviation = moments(problem.rows).deviation * posed.scaling.scale
    tables = [
        _table(features, coef, errors, deviation, problem.intercept)
        for coef, errors in zip(estimates.T, table_errors.T, strict=True)
    ]
    by_class = dict(zip(labels[-len(tables) :], tables, strict=True))
    intercept_errors = own_errors[-1] if problem.intercept else np.full(theta.shape[1], np.nan)

    n, n_weights = problem.total_weight, spanned.rank * len(tables)
    df_model = n_weights - problem.intercept * len(tables)
    fitted = -objective(problem, theta) * n
    null = sum(_null_log_likelihood(part) for part in problem.parts())
    statistic = max(2 * (fitted - null), 0.0)
    return Inference(
        std_error={"coef": _plain(own_errors[:-1].T), "intercept": _plain(intercept_errors)},
        table=tables[0] if problem.link == "binary" else by_class,
        link=problem.link,
        baseline=None if problem.link == "ovr" else labels[0],
        n=_whole(n),
        df_model=df_model,
        df_residual=_whole(n - (spanned.rank if problem.link == "ovr" else n_weights)),
        log_likelihood=fitted,
        null_log_likelihood=null,
        deviance=-2 * fitted,
        null_deviance=-2 * null,
        aic=2 * n_weights - 2 * fitted,
        bic=math.log(n) * n_weights - 2 * fitted,
        pseudo_r2=1 - fitted / null,
        lr_statistic=statistic,
        lr_p=chi_squared_tail(statistic, df_model) if df_model and problem.link != "ovr" else None,
    )


def chi_squared_tail(x: float, df: int) -> float:
    """Whole degrees of freedom give a finite sum, which spares `fit` the import of SciPy."""
    if x <= 0:
        return 1.0
    half, powers = x / 2, (df / 2 - step for step in range(1, df // 2 + 1))
    terms = (math.exp(a * math.log(half) - half - math.lgamma(a + 1)) for a in powers)
    return min(math.fsum(terms) + df % 2 * math.erfc(math.sqrt(half)), 1.0)


def _null_log_likelihood(problem: Problem) -> float:
    """Of the intercept alone or, as in R, of equal probabilities if the model has none."""
    totals = problem.class_totals
    shares = totals / totals.sum() if problem.intercept else np.full(len(totals), 1 / len(totals))
    return float(totals @ np.log(shares))


def _table(
    features: Sequence[str], coef: Vector, errors: Vector, deviation: Vector, intercept: bool
) -> Table:
    coef = np.where(np.isnan(errors), np.nan, coef)
    low, high = coef - Z_95 * errors, coef + Z_95 * errors
    with np.errstate(all="ignore"):
        z = coef / errors
        columns = {
            "coef": coef,
            "std_error": errors,
            "z": z,
            "p": np.array([math.erfc(abs(value) / math.sqrt(2)) for value in z]),
            "ci_low": low,
            "ci_high": high,
            "odds_ratio": np.exp(coef),
            "odds_ratio_low": np.exp(low),
            "odds_ratio_high": np.exp(high),
            "odds_ratio_per_sd": np.exp(coef * np.append(deviation, np.nan)),
        }
    terms = _plain(np.column_stack(list(columns.values())))
    order = [("intercept", -1)] * intercept + [(str(name), j) for j, name in enumerate(features)]
    table: Table = {}
    for name, position in order:
        while name in table:
            name = f"`{name}`"
        table[name] = dict(zip(columns, terms[position], strict=True))
    return table


def _plain(values: Matrix) -> Any:
    plain = values.astype(object)
    plain[~np.isfinite(values)] = None
    return plain.tolist()


def _whole(value: float) -> float:
    return int(value) if value.is_integer() else value
