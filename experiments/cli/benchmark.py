from typing import Annotated, Literal, get_args

from cyclopts import Parameter

from ...core.options import require_count
from . import saving, shell

Group = Literal["solver", "backends", "waiting", "reading", "cv", "cluster"]


def benchmark(
    *groups: Annotated[Group, Parameter(help="By default, all.")],
    repeats: Annotated[int, Parameter(help="Each time is the median of this many.")] = 3,
    quick: Annotated[
        bool, Parameter(negative=(), help="Small workloads, to which the targets do not apply.")
    ] = False,
    json: shell.Json = False,
    out: saving.Out = None,
    force: saving.Force = False,
) -> int:
    """Measure speed beside the peers."""
    from ..benchmark.run import benchmark as run

    require_count("repeats", repeats, 1)
    saving.prepare(out, force)
    with shell.progress() as show:
        result = run(groups or get_args(Group), repeats, quick, show)
    saving.deliver(result, as_json=json, out=out, force=force)
    return 0
