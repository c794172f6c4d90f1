from typing import Annotated

from cyclopts import Parameter

from ...core.data.options import DataOptions
from ..check.options import AllRowsOptions, CheckOptions
from . import saving, shell

READING, SPLIT, OPTIONS = DataOptions(), AllRowsOptions(), CheckOptions()


def check(
    code: Annotated[str, Parameter(help="FILE.py:FUNCTION, which is like fit(X, y, lr, steps).")],
    data: shell.Source = "iris",
    /,
    *,
    reading: shell.Data = READING,
    split: shell.AllRows = SPLIT,
    options: Annotated[CheckOptions, Parameter(name="*", group=shell.GROUPS["Training"])] = OPTIONS,
    config: shell.Config = None,
    json: shell.Json = False,
    out: saving.Out = None,
    force: saving.Force = False,
) -> int:
    """Say whether a hand-written fit is correct, and name its bug."""
    from ..check.code import run_check

    saving.prepare(out, force)
    with shell.progress() as show:
        result = run_check(code, data, None, reading, split, options, show)
    saving.deliver(result, as_json=json, out=out, force=force)
    return int(result.code == "faulty")
