"""What all commands share: option groups, output, and the progress line."""

import shutil
import sys
import time
from collections.abc import Callable, Iterator, Set
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

from cyclopts import Group, Parameter

from ...core.data.options import DataOptions
from ...core.options import ObjectiveOptions, RunOptions, SplitOptions, TrainingOptions
from ..check.options import AllRowsOptions

if TYPE_CHECKING:
    from rich.console import RenderableType

# With standard error in a file or a pipe, a line of progress comes this often.
LOG_SECONDS = 20

GROUPS = {
    name: Group(name, sort_key=order)
    for order, name in enumerate(("Data", "Split", "Objective", "Training", "Run", "Output"))
}

Source = Annotated[str, Parameter(help="A file, or iris, wine, breast-cancer or digits.")]
DATA_OPTIONS = Parameter(name="*", group=GROUPS["Data"], allow_leading_hyphen=True)
Data = Annotated[DataOptions, DATA_OPTIONS]
Split = Annotated[SplitOptions, Parameter(name="*", group=GROUPS["Split"])]
AllRows = Annotated[AllRowsOptions, Parameter(name="*", group=GROUPS["Split"])]
Objective = Annotated[ObjectiveOptions, Parameter(name="*", group=GROUPS["Objective"])]
Training = Annotated[TrainingOptions, Parameter(name="*", group=GROUPS["Training"])]
Run = Annotated[RunOptions, Parameter(name="*", group=GROUPS["Run"])]
# The app reads this file before it parses the rest, so commands declare it and do not use it.
Config = Annotated[
    str | None,
    Parameter(group=GROUPS["Run"], help="A TOML file of options; the command line overrides it."),
]


def output_flag(help: str) -> Parameter:
    return Parameter(group=GROUPS["Output"], negative=(), show_default=False, help=help)


Json = Annotated[bool, output_flag("Print one JSON document and nothing else.")]


def exit_code(verdicts: Set[str], agree: bool, run: RunOptions, *, check: bool) -> int:
    """A gate must not pass because a backend that it asked for by name never ran."""
    passed = agree if run.backends is None else verdicts == {"optimal"}
    return int("failed" in verdicts or (check and not passed))


def show(view: "RenderableType") -> None:
    from ..terminal import as_text

    terminal = sys.stdout.isatty()
    width = min(max(shutil.get_terminal_size().columns, 80), 110) if terminal else 80
    print(as_text(view, width, colour=terminal))


def note(message: str) -> None:
    """Say something on standard error."""
    from ..terminal import text

    print(text(message).plain, file=sys.stderr)


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """Gives a function that shows what is going on: a spinner on a terminal, else rare lines."""
    if sys.stderr.isatty():
        from rich.console import Console

        from ..terminal import text

        with Console(stderr=True).status("starting", refresh_per_second=8) as status:
            yield lambda line: status.update(text(line))
        return
    due = time.monotonic() + LOG_SECONDS

    def log(line: str) -> None:
        nonlocal due
        if time.monotonic() > due:
            due = time.monotonic() + LOG_SECONDS
            note(line)

    yield log
