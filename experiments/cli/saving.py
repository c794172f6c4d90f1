"""`--out` and `--force`. Call `prepare` before the work, and `deliver` after it."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from . import shell

if TYPE_CHECKING:
    from ..report.saved import Result

SavedRun = Annotated[str, Parameter(help="A folder that --out wrote, or its result.json.")]
Out = Annotated[
    str | None,
    Parameter(
        group=shell.GROUPS["Output"],
        help="Save result.json, the tables as CSV and report.html in this folder.",
    ),
]
Force = Annotated[bool, shell.output_flag("Let --out replace an earlier run.")]


def prepare(out: str | None, force: bool) -> None:
    if out is not None:
        from ..report.folder import check_destination

        check_destination(out, force)


def deliver(
    result: "Result",
    *,
    as_json: bool,
    out: str | None = None,
    force: bool = False,
    extra_files: Mapping[str, str | bytes] | None = None,
) -> None:
    """Print the result and save it. A closed pipe or a full disk does not cost the other."""
    from ...core.serial import dumps
    from ..terminal import rendered

    try:
        if as_json:
            print(dumps(result.to_json()))
        else:
            shell.show(rendered(result.document()))
    finally:
        if out is not None:
            from ..report.saved import save

            shell.note(f"Saved the run: open {save(result, out, force, extra_files)}/report.html")
