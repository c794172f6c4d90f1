from collections import Counter
from typing import Annotated, Any

from cyclopts import Parameter

from ...backends.registry import BUILT_IN, REFERENCE, Spec, plug_ins
from . import shell

Name = Annotated[
    str | None,
    Parameter(help="Run the conformance checks on this backend: a name, or file.py:Class."),
]


def backends(*, check: Name = None, json: shell.Json = False) -> int:
    """List the backends, or run the conformance checks on one."""
    from ...core.serial import FORMAT, dumps
    from ..terminal import page, table, text

    if check is None:
        key, rows = "backends", [_describe(spec) for spec in (*BUILT_IN, REFERENCE, *plug_ins())]
        cells = [
            [
                row["name"],
                "yes" if row["installed"] else "no",
                row["version"] or row["install"] or "",
            ]
            for row in rows
        ]
        view = page(table(["backend", "installed", "version, or how to install"], cells, left=3))
    else:
        key, rows = "checks", _checked(check)
        counts = Counter(row["status"] for row in rows)
        tally = ", ".join(
            f"{counts[status]} {status}" for status in ("passed", "failed", "skipped")
        )
        cells = [list(row.values()) for row in rows]
        view = page(
            table(["check", "result", ""], cells, left=3), text(f"{check}: {tally}.", "bold")
        )
    if json:
        print(dumps({"format": FORMAT, key: rows}))
    else:
        shell.show(view)
    return int(any(row.get("status") == "failed" for row in rows))


def _describe(spec: Spec) -> dict[str, Any]:
    return {
        "name": spec.name,
        "installed": spec.installed,
        "version": spec.version,
        "install": None if spec.installed else spec.install_command,
    }


def _checked(backend: str) -> list[dict[str, Any]]:
    from ..conformance import conformance

    rows = []
    with shell.progress() as show:
        for checked in conformance(backend):
            show(checked.name)
            rows.append(vars(checked))
    return rows
