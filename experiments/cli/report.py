from . import saving, shell


def report(
    run: saving.SavedRun,
    /,
    *,
    json: shell.Json = False,
    out: saving.Out = None,
    force: saving.Force = False,
) -> int:
    """Show a saved run again."""
    from ..report.saved import load

    saving.prepare(out, force)
    saving.deliver(load(run), as_json=json, out=out, force=force)
    return 0
