"""`check`: is a hand-written fit correct, and did it converge?"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ...core.data.options import DataOptions
from ...core.options import SplitOptions, from_keywords
from .options import AllRowsOptions, CheckOptions
from .program import Program

if TYPE_CHECKING:
    from .result import CodeCheck


def check(fit: Any, X: Any = "iris", y: Any = None, **options: Any) -> "CodeCheck":
    """Replay `fit(X, y, lr, steps)` beside the textbook update, and name its bug if it has one.

    `fit` is the function or "file.py:function"; it runs in a process of its own. `X` is anything
    that `compare` takes. `result.code` says whether the code is correct, and `result.verdict`
    whether it converged. The keywords are the command line's options, with underscores.
    """
    return run_check(fit, X, y, *from_keywords(options, DataOptions, AllRowsOptions, CheckOptions))


def run_check(
    code: Any,
    source: Any,
    y: Any,
    reading: DataOptions,
    split: SplitOptions,
    options: CheckOptions,
    show: Callable[[str], None] = lambda _: None,
) -> "CodeCheck":
    with Program(code, options.timeout) as program:
        # Imported only now, so that the worker is already loading the user's code.
        from .examination import examine
        from .material import read_material

        show("reading the data")
        material = read_material(source, y, reading, split, options.standardize)
        return examine(program, material, options, show)
