"""The command line. Each module in commands/ is one command, a function of the same name."""

import atexit
import gc
import io
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from itertools import pairwise, takewhile
from typing import Annotated, NoReturn

import typer

from diag._model.discovery import SCHEDULERS, read_toml
from diag._model.errors import CANNOT_WORK, DiagError, NoSuchProcess
from diag._report.output import discard, write_err, write_out
from diag._report.printable import printable

INTERRUPTED = 130
COMMANDS = ("check", "attach", "analyze", "run", "watch", "fleet", "explain", "doctor")
STATUSES = "Exit status: 0 clear, 1 problem, 2 diag could not do its job, 3 inconclusive."


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        write_out(f"diag {version('diag')}\n")
        raise typer.Exit


def _diag(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Tell why a daemon is sick: the root cause, its evidence and its fix."""


def build(commands: Sequence[str] = COMMANDS) -> typer.Typer:
    examples = read_toml(SCHEDULERS / "examples.toml")
    # \b keeps the lines of a paragraph as they are.
    epilogs = {name: f"\b\nExamples:\n{lines.strip()}" for name, lines in examples.items()}
    app = typer.Typer(
        pretty_exceptions_enable=False,
        rich_markup_mode=None,  # plain help starts sooner, and its examples can be pasted
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback(epilog=f"{epilogs['diag']}\n\n{STATUSES}")(_diag)
    for name in commands:
        command = getattr(import_module(f"{__name__}.commands.{name}"), name)
        # The options that follow the command given to `run` are that command's.
        settings = {"allow_interspersed_args": name != "run"}
        app.command(epilog=epilogs[name], context_settings=settings)(command)
    return app


def main() -> NoReturn:
    """Python's own status of 1 would read as "problem", so no exception gets past here."""
    # Few of diag's objects form cycles. Looking for them less often, and not at exit, saves a
    # tenth of a short run.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app = build([name for name in sys.argv[1:2] if name in COMMANDS] or COMMANDS)
        status = app(sys.argv[1:] or ["--help"], prog_name="diag", standalone_mode=False)
    except DiagError as error:
        _fail(error.message, error.remedy, is_gone=isinstance(error, NoSuchProcess))
    except (KeyboardInterrupt, typer.Abort):
        sys.exit(INTERRUPTED)
    except SystemExit as leaving:
        if not isinstance(leaving.__context__, BrokenPipeError):
            raise
        discard(sys.stdout)  # the reader of the help has gone
        sys.exit(0)
    except Exception as error:
        _fail(*_message_and_remedy(error))
    sys.exit(status or 0)


def _message_and_remedy(error: Exception) -> tuple[str, str]:
    # Typer's usage errors have no public base class that all its versions share.
    if hasattr(error, "format_message"):
        command = getattr(getattr(error, "ctx", None), "command_path", "diag")
        return error.format_message(), f"`{command} --help` shows the usage."
    from traceback import extract_tb

    place = extract_tb(error.__traceback__)[-1]
    where = f"{place.filename.rpartition('/')[2]}:{place.lineno}"
    return f"Internal error at {where}: {error!r:.300}.", "Please report it."


def _fail(message: str, remedy: str, *, is_gone: bool = False) -> NoReturn:
    from diag._model.secrets import without_secrets

    message, remedy = without_secrets(message), without_secrets(remedy)
    if _is_plugin():
        from diag._report import nagios

        status = nagios.Status.CRITICAL if is_gone else nagios.Status.UNKNOWN
        with suppress(DiagError):
            write_out(nagios.failure(status, f"{message} {remedy}"))
        sys.exit(status)
    lines = filter(str.strip, f"diag: {message}\n{remedy}".split("\n"))
    write_err("".join(f"{printable(line)}\n" for line in lines))
    sys.exit(CANNOT_WORK)


def _is_plugin() -> bool:
    """Whether the format is nagios, by the raw arguments: they may be what failed to parse."""
    arguments = list(takewhile(lambda argument: argument != "--", sys.argv[1:]))
    return "--format=nagios" in arguments or ("--format", "nagios") in pairwise(arguments)
