from typing import Annotated

from ..settings import Settings
from . import saving, shell

DEFAULT = Settings()


def compare(
    data: shell.Source = "iris",
    /,
    *,
    reading: shell.Data = DEFAULT.data,
    split: shell.Split = DEFAULT.split,
    objective: shell.Objective = DEFAULT.objective,
    training: shell.Training = DEFAULT.training,
    run: shell.Run = DEFAULT.run,
    config: shell.Config = None,
    json: shell.Json = False,
    out: saving.Out = None,
    force: saving.Force = False,
    check: Annotated[bool, shell.output_flag("Exit with 1 unless every run is optimal.")] = False,
) -> int:
    """Train every backend on one split; tabulate and judge."""
    from ..compare import run_comparison

    saving.prepare(out, force)
    with shell.progress() as show:
        result = run_comparison(
            data, None, Settings(reading, split, objective, training, run), show
        )
    saving.deliver(result, as_json=json, out=out, force=force)
    verdicts = {own.verdict for own in result.runs.values()}
    return shell.exit_code(verdicts, result.agree, run, check=check)
