"""The command line. Each module in commands/ is one command, a function of the same name."""

import sys

import typer

from diag._model.discovery import modules_of
from diag._model.errors import DiagError

CANNOT_WORK = 2


def build() -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)
    app.callback(help="Tell why a daemon is sick.")(lambda: None)
    for module in modules_of(f"{__name__}.commands"):
        command = getattr(module, module.__name__.rpartition(".")[2])
        app.command(**getattr(module, "SETTINGS", {}))(command)
    return app


def main() -> None:
    try:
        build()(prog_name="diag")
    except DiagError as error:
        print(f"diag: {error.message} {error.remedy}".rstrip(), file=sys.stderr)
        sys.exit(CANNOT_WORK)
    except Exception as error:  # Python's own status of 1 would read as "problem"
        print(f"diag: internal error, please report it: {error!r}", file=sys.stderr)
        sys.exit(CANNOT_WORK)
