"""The weights side by side; of many, those most worth a look."""

import numpy as np

from ...core.arrays import Indices, Matrix
from ..results import Comparison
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
    name = data.features[term] if term < len(data.features) else "(intercept)"
    return f"{data.classes[output]}: {name}" if len(data.classes) > 2 else name


def worth_a_look(standardised: Matrix, largest: int, disputed: int) -> Indices:
    """The columns that are largest in the last row, then those on which the rows differ most."""
    with np.errstate(all="ignore"):
        weights = np.nan_to_num(standardised, posinf=0)
        by_size = np.argsort(-np.abs(weights[-1]), kind="stable")[:largest]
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
        shown = worth_a_look(flat_weights(result, standardised=True), largest, disputed)
    rows: list[list[Cell]] = [
        [term_name(result, at), *(Number(value, _weight) for value in flat[:, at])] for at in shown
    ]
    return Table("", ["", *(run.backend for run in result.fitted)], rows, title=title)


def _weight(value: float) -> str:
    plain = value == 0 or 0.01 <= abs(value) < 1000
    return number(value, ".4f" if plain else ".2e")
