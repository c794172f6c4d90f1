"""The parts of a comparison that only the page and its CSV files have."""

from collections.abc import Callable, Sequence

from ..results import Comparison
from .document import Block, Sheet

PARTS: dict[str, Callable[[Comparison], Sequence[Block | None]]] = {
    "training": lambda result: [Sheet("curves", result.curves)],
    "weights": lambda result: [Sheet("weights", result.weights)],
    "predictions": lambda result: [],
    "repeating": lambda result: [],
}
