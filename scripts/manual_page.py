"""The man page, made from the command line's own help."""

import inspect
from collections.abc import Iterator
from datetime import date
from importlib.metadata import metadata
from typing import Any

import typer

from diag._cli import STATUSES, build

FILES = {
    "/usr/share/doc/diag/": "The manual, and the licences of what diag holds.",
    "~/.diag-unpacked/": "Where diag unpacks itself on first use. DIAG_UNPACK_DIR names another.",
}


def manual_page() -> str:
    return "".join(f"{line}\n" for line in _lines())


def _lines() -> Iterator[str]:
    about, group = metadata("diag"), typer.main.get_command(build())
    yield f'.TH DIAG 1 {date.today()} "diag {about["Version"]}"'
    yield from (".SH NAME", f"diag \\- {_text(about['Summary'])}")
    yield from (".SH SYNOPSIS", ".B diag", ".I COMMAND", ".RI [ OPTIONS ]")
    yield ".SH COMMANDS"
    for name, command in group.commands.items():
        yield from _command(name, command)
    yield from ('.SH "EXIT STATUS"', _text(STATUSES.partition(": ")[2]), ".SH FILES")
    for path, use in FILES.items():
        yield from _entry(path, use)


def _command(name: str, command: Any) -> Iterator[str]:
    context = typer.Context(command)
    yield f".SS diag {name} {_text(' '.join(command.collect_usage_pieces(context)))}"
    for paragraph in inspect.cleandoc(command.help).split("\n\n"):
        yield from (".PP", _text(paragraph))
    for parameter in command.params:
        if record := parameter.get_help_record(context):
            yield from _entry(*record)
    yield from (".PP", ".nf", _text(command.epilog.lstrip("\b\n")), ".fi")


def _entry(term: str, meaning: str) -> tuple[str, ...]:
    return ".TP", f"\\fB{_text(term)}\\fR", _text(meaning)


def _text(text: str) -> str:
    """Text in which roff finds no request, and changes no character that a shell would mind."""
    names = {"\\": "\\e", "-": "\\-", "'": "\\(aq", "`": "\\(ga", "~": "\\(ti", '"': "\\(dq"}
    return "\\&" + text.translate(str.maketrans(names)).replace("\n", "\n\\&")
