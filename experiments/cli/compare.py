from typing import TYPE_CHECKING, Annotated

from ..settings import Settings
from . import saving, shell

if TYPE_CHECKING:
    from ..results import Comparison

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
    return exit_code(result, check=check, all_named=run.backends is not None)


def exit_code(result: "Comparison", *, check: bool, all_named: bool) -> int:
    """A gate must not pass because a backend that it asked for by name never ran."""
    verdicts = {run.verdict for run in result.runs.values()}
    passed = verdicts == {"optimal"} if all_named else result.agree
    return int("failed" in verdicts or (check and not passed))
