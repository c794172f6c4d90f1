from typing import Annotated

from cyclopts import Parameter

from ..fit import FitDataOptions, ModelOptions, run_fit
from . import saving, shell

Reading = Annotated[FitDataOptions, shell.DATA_OPTIONS]
Model = Annotated[ModelOptions, Parameter(name="*", group=shell.GROUPS["Objective"])]
READING, MODEL = FitDataOptions(), ModelOptions()


def fit(
    data: shell.Source,
    /,
    *,
    reading: Reading = READING,
    model: Model = MODEL,
    config: shell.Config = None,
    json: shell.Json = False,
    out: saving.Out = None,
    force: saving.Force = False,
    check: Annotated[bool, shell.output_flag("Exit with 1 unless there is an optimum.")] = False,
) -> int:
    """The statistician's table: no penalty, all complete rows, odds ratios."""
    saving.prepare(out, force)
    with shell.progress() as show:
        result = run_fit(data, None, reading, model, show)
    saving.deliver(result, as_json=json, out=out, force=force)
    return int(check and not result.agree)
