"""A run on disk: result.json, its tables as CSV, and report.html."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Protocol

from ...core.errors import InputError
from ...core.serial import FORMAT, dumps
from .document import Document
from .folder import RESULT, check_destination, write_folder

_WHAT_TO_NAME = f"Name the folder that --out wrote, or its {RESULT}."
TRANSCRIPT = "logitlab.experiments.report.transcript:Transcript"
# The class that reads each command's result.json, by its `from_json`.
RESULTS = {
    "compare": "logitlab.experiments.results:Comparison",
    "fit": "logitlab.experiments.results:Comparison",
    "reproduce": "logitlab.experiments.reproduce.result:Reproduction",
    "explain": "logitlab.experiments.explain_result:Explanation",
    "check": TRANSCRIPT,
    "check_loss": TRANSCRIPT,
    "cv": "logitlab.experiments.cv.result:CrossValidation",
    "benchmark": "logitlab.experiments.benchmark.run:Benchmark",
}


class Result(Protocol):
    def to_json(self) -> dict[str, Any]:
        """Holds "format" and "command"."""

    def document(self) -> Document: ...


def save(
    result: Result,
    path: str | os.PathLike[str],
    force: bool = False,
    extra_files: Mapping[str, str | bytes] | None = None,
) -> Path:
    """Write the run into the folder `path`, with `extra_files` (name: content) beside it."""
    from .page import as_page
    from .sheets import as_csv_files
    from .transcript import Transcript

    check_destination(path, force)
    record, document = result.to_json(), result.document()
    if RESULTS.get(record["command"]) == TRANSCRIPT:
        record = Transcript.of(record, document).to_json()
    files = {RESULT: dumps(record) + "\n", **as_csv_files(document)}
    files |= {"report.html": as_page(document, [*files, *(extra_files or {})])}
    encoded = {
        name: content.encode(errors="backslashreplace") if isinstance(content, str) else content
        for name, content in {**files, **(extra_files or {})}.items()
    }
    return write_folder(path, encoded, force)


def load(path: str | os.PathLike[str]) -> Any:
    """Open a saved run, by its folder or its result.json. It needs no data and no framework."""
    file = Path(os.path.expanduser(path))
    try:
        file = file / RESULT if file.is_dir() else file
        record = json.loads(file.read_bytes())
    except FileNotFoundError as error:
        raise InputError(f"No saved run at {path}. {_WHAT_TO_NAME}") from error
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        why = f"it is not whole JSON. {_WHAT_TO_NAME}"
        raise InputError(f"{file} is not a saved run: {why}") from error
    return from_record(record, str(file))


def from_record(record: Any, name: str = RESULT) -> Any:
    found = record.get("format") if isinstance(record, dict) else None
    if type(found) is not int or found < 1:
        raise InputError(f"{name} is not a saved run: it has no format number.")
    if found > FORMAT:
        raise InputError(
            f"{name} has format {found}, from a newer logitlab; this one reads up to format "
            f"{FORMAT}. Upgrade logitlab to open it."
        )
    if (command := str(record.get("command"))) not in RESULTS:
        raise InputError(f"{name} is not a run of {', '.join(RESULTS)}: its command is {command}.")
    kind = resolve_name(RESULTS[command])
    try:
        result = kind.from_json(record)
        result.document().blocks("terminal")  # parts of the right types may still not fit together
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as error:
        why = f"{error} is missing" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise InputError(f"{name} is damaged: {why}.") from error
    return result
