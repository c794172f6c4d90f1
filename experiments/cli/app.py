"""The `logitlab` command: finds the subcommand, and turns errors into exit codes."""

import io
import os
import sys
from collections.abc import Sequence
from contextlib import suppress

from cyclopts import App, CycloptsError, Parameter

from ...core.errors import InputError
from ...core.options import as_argument, flag, read_config

COMMANDS = {
    "compare": "Train every backend on one split; tabulate and judge.",
    "reproduce": "Rerun the two tutorials, and check what they published.",
    "explain": "Say which objective some weights solve, or why two sets differ.",
    "check": "Say whether a hand-written fit is correct, and name its bug.",
    "fit": "The statistician's table: no penalty, all complete rows, odds ratios.",
    "cv": "Many splits and settings, with intervals.",
    "report": "Show a saved run again.",
    "predict": "Classes and probabilities for new rows.",
    "backends": "List the backends, or run the conformance checks on one.",
    "benchmark": "Measure speed beside the peers.",
}


def _version() -> str:
    from importlib.metadata import version

    return version("logitlab")


def _app() -> App:
    app = App(
        name="logitlab",
        help="Train one logistic regression in four frameworks, and learn why they differ.",
        version=_version,
        help_format="plaintext",
        default_parameter=Parameter(name_transform=lambda name: name.replace("_", "-")),
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    for order, (name, summary) in enumerate(COMMANDS.items()):
        app.command(f"{__package__}.{name}:{name}", name=name, help=summary, sort_key=order)
    return app


def _with_config(arguments: Sequence[str]) -> list[str]:
    """Add the options of `--config FILE` that the command line does not give itself."""
    pairs = [argument.partition("=") for argument in arguments]
    given = {name.replace("--no-", "--") for name, _, _ in pairs}
    extra = []
    for (name, equals, value), following in zip(pairs, [*arguments[1:], ""], strict=False):
        if name == "--config" and (path := value if equals else following):
            options = read_config(path).items()
            extra += [
                as_argument(key, setting) for key, setting in options if flag(key) not in given
            ]
    return [*arguments, *filter(None, extra)]


def _run(arguments: Sequence[str]) -> int:
    try:
        code = _app()(_with_config(arguments), exit_on_error=False, print_error=False)
        sys.stdout.flush()
        return int(code or 0)
    except (InputError, CycloptsError) as error:
        return _fail(str(error), 2)
    except MemoryError:
        return _fail("Out of memory. Try fewer rows, features or backends.", 1)
    except KeyboardInterrupt:
        return _fail("Interrupted.", 130)
    except BrokenPipeError:  # as after `| head`: the reader has all that it wants
        _drop_output()
        return 141
    except OSError as error:  # such as a full disk, or no folder for scratch files
        with suppress(OSError):
            sys.stdout.flush()
        _drop_output()
        return _fail(str(error), 1)


def _drop_output() -> None:
    """Python would try to write it again on the way out."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _fail(message: str, code: int) -> int:
    from .shell import note

    note(f"logitlab: {message}")
    return code


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a console may lack λ
    sys.exit(_run(sys.argv[1:]))
