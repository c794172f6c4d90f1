from typing import Annotated

from cyclopts import Parameter

from ...core.data.options import DataOptions
from ..check.options import AllRowsOptions
from ..explain_options import AgreementOptions
from . import saving, shell

READING, SPLIT, AGREEMENT = DataOptions(), AllRowsOptions(), AgreementOptions()
WEIGHTS = "A JSON, CSV, npy, npz, torch or safetensors file. Give two to learn why they differ."
CHECK = "Exit with 1 unless two sets of weights agree, or a single one is at an optimum."


def explain(
    data: shell.Source,
    /,
    *,
    weights: Annotated[list[str], Parameter(negative=(), help=WEIGHTS)],
    reading: shell.Data = READING,
    split: shell.AllRows = SPLIT,
    config: shell.Config = None,
    json: shell.Json = False,
    out: saving.Out = None,
    force: saving.Force = False,
    check: Annotated[bool, shell.output_flag(CHECK)] = False,
    agreement: Annotated[
        AgreementOptions, Parameter(name="*", group=shell.GROUPS["Output"])
    ] = AGREEMENT,
) -> int:
    """Say which objective some weights solve, or why two sets differ."""
    from ..explain import run_explain

    saving.prepare(out, force)
    with shell.progress() as show:
        result = run_explain(weights, data, None, reading, split, agreement, show)
    saving.deliver(result, as_json=json, out=out, force=force)
    return int(check and not result.agree)
