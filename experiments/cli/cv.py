from typing import Annotated

from cyclopts import Parameter

from ..cv.options import CvObjectiveOptions, CvSettings, CvSplitOptions
from . import saving, shell

DEFAULT = CvSettings()
Split = Annotated[CvSplitOptions, Parameter(name="*", group=shell.GROUPS["Split"])]
Objective = Annotated[CvObjectiveOptions, Parameter(name="*", group=shell.GROUPS["Objective"])]


def cv(
    data: shell.Source = "iris",
    /,
    *,
    reading: shell.Data = DEFAULT.data,
    split: Split = DEFAULT.split,
    objective: Objective = DEFAULT.objective,
    training: shell.Training = DEFAULT.training,
    run: shell.Run = DEFAULT.run,
    config: shell.Config = None,
    json: shell.Json = False,
    out: saving.Out = None,
    force: saving.Force = False,
    check: Annotated[bool, shell.output_flag("Exit with 1 unless every fit is optimal.")] = False,
) -> int:
    """Many splits and settings, with intervals."""
    from ..cv.run import run_cv

    saving.prepare(out, force)
    settings = CvSettings(reading, split, objective, training, run)
    with shell.progress() as show:
        result = run_cv(data, None, settings, out, show, shell.note)
    saving.deliver(result, as_json=json, out=out, force=force)
    if out is not None:
        from ..cv.journal import discard

        discard(out)
    verdicts = {verdict for summary in result.runs.values() for verdict in summary.verdicts}
    return shell.exit_code(verdicts, result.agree, run, check=check)
