"""The statistician's table, as the terminal shows it."""

from typing import Any

from rich.console import RenderableType

from ..core.statistics.inference import Inference
from .terminal import number, page, section, table, text


def inference_view(inference: Inference) -> RenderableType:
    if inference.link == "binary":
        parts = _tables("", inference.table)
    else:
        other = inference.baseline or "the rest"
        parts = [
            part
            for name, terms in inference.table.items()
            for part in _tables(f": {name} against {other}", terms)
        ]
    return page(*parts, text(fit_in_words(inference)))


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


def _tables(suffix: str, terms: dict[str, dict[str, Any]]) -> list[RenderableType]:
    estimates = [
        [
            name,
            number(row["coef"], ".6g"),
            number(row["std_error"], ".4g"),
            number(row["z"], ".2f"),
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
        section(f"Coefficients{suffix}", table(headers, estimates)),
        section(f"Odds ratios{suffix}", table(["", "per unit", "95% interval", "per SD"], odds)),
    ]


def _odds(ratio: float | None) -> str:
    """Near 1, the digits that matter come late."""
    return number(ratio, ".7f" if ratio and abs(ratio - 1) < 1e-3 else "#.4g").rstrip(".")


def _interval(low: float | None, high: float | None, *, odds: bool = False) -> str:
    if low is None and high is None:
        return number(None)
    return " to ".join(_odds(end) if odds else number(end, ".3g") for end in (low, high))
