from typing import Annotated, Literal

from cyclopts import Parameter

from . import saving, shell

Name = Annotated[Literal["iris", "testset"] | None, Parameter(help="By default, both.")]
File = Annotated[
    str | None, Parameter(help="The path of testSet.txt. Without it, made-up rows stand in.")
]


def reproduce(
    tutorial: Name = None,
    /,
    *,
    data: File = None,
    json: shell.Json = False,
    out: saving.Out = None,
    force: saving.Force = False,
) -> int:
    """Rerun the two tutorials, and check what they published."""
    from ..reproduce.files import publishable
    from ..reproduce.run import reproduce as rerun

    saving.prepare(out, force)
    with shell.progress() as show:
        result = rerun(tutorial, data, show)
    files = None if out is None else publishable(result.document())
    saving.deliver(result, as_json=json, out=out, force=force, extra_files=files)
    return int(not result.passed)
