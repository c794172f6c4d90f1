"""The weights side by side; of many, those most worth a look."""

import numpy as np

from ...core.arrays import Indices, Matrix
from ..results import INTERCEPT, Comparison
from .document import Cell, Number, Table, number

LARGEST_SHOWN, DISPUTED_SHOWN = 7, 3


def flat_weights(result: Comparison, *, standardised: bool = False) -> Matrix:
    """A row per fitted run: class by class, each class's features and then its intercept."""
    thetas = np.array([run.model.theta for run in result.fitted if run.model])
    if standardised:
        with np.errstate(all="ignore"):
            thetas = thetas * np.append(result.data.feature_scales, 1.0)[:, None]
    return thetas.transpose(0, 2, 1).reshape(len(thetas), -1)


def term_name(result: Comparison, position: int) -> str:
    data = result.data
    output, term = divmod(position, len(data.features) + 1)
    name = data.features[term] if term < len(data.features) else INTERCEPT
    return f"{data.classes[output]}: {name}" if len(data.classes) > 2 else name


def worth_a_look(standardised: Matrix, n_features: int, largest: int, disputed: int) -> Indices:
    """The features that weigh most in the last row, then the terms most in dispute."""
    features = np.flatnonzero(np.arange(standardised.shape[1]) % (n_features + 1) < n_features)
    with np.errstate(all="ignore"):
        weights = np.nan_to_num(standardised, posinf=0)
        by_size = features[np.argsort(-np.abs(weights[-1, features]), kind="stable")[:largest]]
        by_dispute = np.argsort(-np.ptp(weights, axis=0), kind="stable")[: largest + disputed]
    return np.append(by_size, by_dispute[~np.isin(by_dispute, by_size)][:disputed])


def weights_table(
    result: Comparison, most: int, largest: int = LARGEST_SHOWN, disputed: int = DISPUTED_SHOWN
) -> Table | None:
    if not result.fitted:
        return None
    flat = flat_weights(result)
    shown, title = np.arange(flat.shape[1]), "Weights"
    if len(shown) > most:
        if len(flat) == 1:
            largest, disputed = largest + disputed, 0
        title = f"Of {len(shown):,} weights, the {largest} largest (standardised)"
        title += f" and the {disputed} most disputed" if disputed else ""
        standardised = flat_weights(result, standardised=True)
        shown = worth_a_look(standardised, len(result.data.features), largest, disputed)
    if result.command == "fit":
        return _with_odds(
            result, {term_name(result, at): flat[0, at] for at in shown.tolist()}, title
        )
    rows: list[list[Cell]] = [
        [term_name(result, at), *(Number(value, _weight) for value in flat[:, at])]
        for at in shown.tolist()
    ]
    return Table("", ["", *(run.backend for run in result.fitted)], rows, title=title)


def _with_odds(result: Comparison, weights: dict[str, float], title: str) -> Table:
    rows: list[list[Cell]] = [[term, Number(weight, "#.5g")] for term, weight in weights.items()]
    if result.recipe.link == "multinomial":  # whose odds are of one class against another
        return Table("", ["", "coef"], rows, title=title)
    with np.errstate(all="ignore"):
        for row, ratio in zip(rows, np.exp(list(weights.values())), strict=True):
            row.append("" if str(row[0]).endswith(INTERCEPT) else Number(ratio, "#.5g"))
    return Table("", ["", "coef", "odds ratio"], rows, title=title)


def _weight(value: float) -> str:
    plain = value == 0 or 0.01 <= abs(value) < 1000
    return number(value, ".4f" if plain else ".2e")
