"""Fits a line of evidence into a width, giving up the least telling parts first."""

import re
from collections.abc import Iterator

from diag._model import notation
from diag._model.calls import MULTIPLEXERS
from diag._model.payloads import decoded, spelled
from diag._model.secrets import HIDDEN

_CALL = re.compile(r"(\w+)\((.*)(\) += .*| <unfinished>)|(\w+)\((.*\.\.\.)()")
_SOCKET_ADDRESS = re.compile(r"\{sa_family=[^{}]*\}")
_IN_HEX = re.compile(r"(?:\\x[0-9a-f]{2}){2,}")
_NOISE = re.compile(
    r"(?<=[A-Z\d]) \([A-Z][^()]*\)$| /\*.*?\*/|AT_FDCWD(?:<[^>]*>)?, |\|O_(?:CLOEXEC|LARGEFILE)"
    r"|\b(?:tv_sec|tv_nsec|tv_usec|iov_base|r?events)=|, iov_len=\d+|, left \{[^}]*\}"
)
_SOCKET = re.compile(r"<(?:TCP|UDP)(?:v6)?:\[(?:\S+?->)?(\S+?:\d+)\]>")
_INODE = re.compile(r"<([\w-]+):\[\d+(?:->\d+)?(?:,(@?\"[^\"]*\"))?\]>")
_DECORATION = re.compile(rf"(?<=\d){notation.DECORATION}")
_FOLDERS = re.compile(r"(?<=[<\"])/(?:[^/<>\"]+/){2,}(?=[^/<>\"]+/[^/<>\"]+[>\"])")
_LONG_STRING = re.compile(r'"((?:\\.|[^"\\]){24})(?:\\.|[^"\\]){4,}"(?:\.\.\.)?')
_DATED = re.compile(
    r"\[?(?:\d{4}-\d\d-\d\d[T ]|\d\d?/\d\d?(?:/\d{2,4})? |[A-Z][a-z]{2} [ \d]?\d )"
    r"(\d\d:\d\d:\d\d)[\d.,:+Z-]*\]?(?:;[0-9a-f]{4};)? *"
)


def shorten(text: str, width: int) -> str:
    """The fullest form that fits, or else the shortest that still tells what happened."""
    for form in _forms(text):
        if len(form) <= width:
            break
    return form


def _forms(text: str) -> Iterator[str]:
    call = _CALL.fullmatch(text)
    if not call:
        text = re.sub(r"\s{2,}", " ", text)
        yield text
        yield _DATED.sub(r"\1 ", text, count=1) if _DATED.match(text) else text
        return
    name, inside, result = call.group(1, 2, 3) if call[1] else call.group(4, 5, 6)
    arguments = [_tidy(argument) for argument in notation.split_arguments(_readable(inside))]
    result = _readable(result)

    def form() -> str:
        return re.sub(r"\.\.\.(?:, \.\.\.)+", "...", f"{name}({', '.join(arguments)}{result}")

    yield form()
    result = _DECORATION.sub("", result)
    worth = [_worth(name, index, argument) for index, argument in enumerate(arguments)]
    for least in (1, 2, 3):
        for index in reversed(range(len(arguments))):
            if worth[index] == least:
                arguments[index] = "..."
                yield form()
        for index, argument in enumerate(arguments):
            arguments[index] = _tighter(argument, least)
            yield form()


def _readable(text: str) -> str:
    text = _IN_HEX.sub(lambda found: spelled(decoded(found[0])), text)
    text = _SOCKET_ADDRESS.sub(lambda found: str(notation.address(found[0]) or found[0]), text)
    text = _INODE.sub(lambda found: f"<{found[2] or found[1]}>".replace('"', ""), text)
    return _NOISE.sub("", _SOCKET.sub(r"<\1>", text))


def _tidy(argument: str) -> str:
    if re.fullmatch(r"0x[0-9a-f]{8,}", argument) or argument.startswith(f'"{HIDDEN}"'):
        return "..."
    if argument.startswith("{msg_name="):
        address = re.match(r"\{msg_name=(?!NULL)([^,]+)", argument)
        return address[1] if address else "..."
    return "..." if argument.startswith(f'[{{"{HIDDEN}"') else argument


def _worth(name: str, index: int, argument: str) -> int:
    """1 goes first; 4 always stays."""
    if name in MULTIPLEXERS:
        return 4 if index == 0 and "select" not in name else 1 if argument in ("NULL", "[]") else 3
    is_address = re.fullmatch(r"[/@].*|\S+:\d+", argument)
    if index == 0 or is_address or argument.startswith(('"', '[{"')):
        return 4
    return 3 if re.match(r"\[?(?!NULL|MSG_|SOL_)[A-Z]{2}|\{l_type", argument) else 1


def _tighter(argument: str, level: int) -> str:
    if level == 2:
        return _FOLDERS.sub(".../", argument) if argument[:1].isdigit() else argument
    if level == 3 and argument.startswith("[{") and argument.count("}, {") > 1:
        return f"{argument.partition('}, {')[0]}}}, ...]"
    is_data = level == 1 and not argument.startswith(('"/', '".'))
    return _LONG_STRING.sub(r'"\1"...', argument) if is_data else argument
