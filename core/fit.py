"""What a backend returns: weights, and snapshots of them. The core does all the judging."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .arrays import Indices, Matrix, Theta, Vector


@dataclass(frozen=True)
class Fit:
    steps: Indices
    """(m,): the step of each snapshot, from 0 to the last step taken."""
    path: Matrix
    """(m, d + 1, k): the weights at those steps."""
    seconds: Vector
    """(m,): the training time spent by then."""
    settings: str = ""
    """The job in the framework's own terms."""
    notes: tuple[str, ...] = ()
    compile_seconds: float = 0.0
    own_solver: bool = False
    """True when it ran a solver of its own, and not the recipe."""

    @property
    def theta(self) -> Theta:
        return np.asarray(self.path[-1])


def side_by_side(fits: Sequence[Fit]) -> Fit:
    """One fit from a fit per class. A class that finished early keeps its last weights."""
    if len(fits) == 1:
        return fits[0]
    longest = max(fits, key=lambda fit: fit.steps[-1])
    held = [(fit, np.searchsorted(fit.steps, longest.steps, side="right") - 1) for fit in fits]
    return replace(
        longest,
        path=np.concatenate([fit.path[at] for fit, at in held], axis=2),
        seconds=np.sum([fit.seconds[at] for fit, at in held], axis=0),
        notes=tuple(dict.fromkeys(note for fit in fits for note in fit.notes)),
        compile_seconds=sum(fit.compile_seconds for fit in fits),
    )
