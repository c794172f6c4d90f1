"""How every chart looks. A backend has the same colour and dash wherever it appears."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import cycle
from typing import Any

INK, MUTED, GUIDE, GRID = "#1f2328", "#59636e", "#b8bfc7", "#e9ecef"
FONT = "system-ui, 'Segoe UI', Roboto, Helvetica, Arial, sans-serif"


@dataclass(frozen=True)
class Style:
    colour: str
    dash: tuple[int, int]
    width: float


# The colours are Okabe and Ito's, which colour-blind readers can tell apart. Each line is thinner
# than the one drawn before it, so curves that coincide all stay in sight.
STYLES = {
    "numpy": Style("#56B4E9", (1, 0), 6.5),
    "torch": Style("#D55E00", (9, 5), 3.8),
    "tensorflow": Style("#FFC20A", (3, 3), 2.0),
    "sklearn": Style("#009E73", (11, 3), 2.0),
    "reference": Style(INK, (1, 0), 1.1),
}
SPARE = (
    Style("#CC79A7", (1, 0), 3.0),
    Style("#0072B2", (6, 3), 2.2),
    Style("#E69F00", (2, 2), 2.0),
    Style("#882255", (12, 4), 1.6),
    Style("#999933", (4, 6), 1.6),
    Style("#888888", (1, 3), 1.6),
)
CLASS_COLOURS = (
    *("#332288", "#CC6677", "#999933", "#44AA99", "#AA4499"),
    *("#882255", "#117733", "#DDCC77", "#88CCEE", "#888888"),
)
"""Paul Tol's muted scheme: also colour-blind safe, and not the backends' colours."""
CLASS_SHAPES = ("circle", "triangle-up", "square", "diamond", "cross")

CONFIG: dict[str, Any] = {
    "font": FONT,
    "background": "white",
    "aria": False,
    "view": {"stroke": None},
    "axis": {
        "gridColor": GRID,
        "domainColor": GUIDE,
        "tickColor": GUIDE,
        "labelColor": MUTED,
        "labelFontSize": 11,
        "labelOverlap": "greedy",
        "labelSeparation": 6,
        "titleColor": MUTED,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
    },
    "legend": {
        "orient": "top",
        "columns": 3,
        "labelColor": INK,
        "labelFontSize": 12,
        "labelLimit": 150,
        "titleColor": MUTED,
        "offset": 10,
    },
    "title": {"anchor": "start", "color": INK, "fontSize": 14, "subtitleColor": MUTED},
}
STACKED_LEGENDS = {"layout": {"top": {"direction": "vertical", "margin": 4}}}
"""For narrow charts. Vega takes it, but Altair's schema does not, so a notebook goes without."""


def styles(names: Iterable[str]) -> dict[str, Style]:
    """A backend's own style; for any other name, the next spare one."""
    spare = cycle(SPARE)
    return {name: STYLES.get(name) or next(spare) for name in dict.fromkeys(names)}
