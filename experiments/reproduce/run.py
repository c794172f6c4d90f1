"""`reproduce`: rerun one tutorial or both."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Literal

from ...backends.registry import BUILT_IN, Spec
from ...core.errors import InputError
from ..runner import Runner

if TYPE_CHECKING:
    from .result import Reproduction

NO_SIGMOID = Spec("no-sigmoid", f"{__package__}.no_sigmoid:NoSigmoid")


def reproduce(
    tutorial: Literal["iris", "testset"] | None = None,
    data: str | None = None,
    show: Callable[[str], None] = lambda _: None,
) -> "Reproduction":
    """Rerun a tutorial, by default both. `data` is the path of the second one's testSet.txt."""
    if tutorial not in (None, "iris", "testset"):
        raise InputError(f"The tutorials are iris and testset, not {tutorial!r}.")
    if tutorial == "iris" and data is not None:
        raise InputError("--data names testSet.txt, which the iris tutorial does not use.")
    with Runner([*BUILT_IN, NO_SIGMOID], show=show) as runner:
        # Imported only now, so that the workers are already loading their frameworks.
        from . import iris, testset
        from .result import Reproduction

        rows = None if tutorial == "iris" else testset.read(data)
        tutorials = [] if tutorial == "testset" else [iris.rerun(runner)]
        if rows:
            tutorials.append(testset.rerun(runner, rows, stand_in=data is None))
    return Reproduction(tuple(tutorials))
