"""A container's output as its runtime stores it: Docker's JSON, and Kubernetes' CRI lines."""

import json
import re
from collections.abc import Iterator, Sequence

from diag._readers.limits import LONGEST_LINE
from diag._readers.lines import Lines
from diag._readers.paste.kinds import is_a_record

# Without a stream it is from `docker logs -t` or `kubectl logs --timestamps`.
_CRI = re.compile(
    r"(?P<stamp>\d{4}-\d\d-\d\dT[\d:]{8}(?P<nanoseconds>\.\d{9})?[\d.]{0,9}(?:Z|[+-]\d\d:\d\d))"
    r"(?: (?P<stream>stdout|stderr) (?P<tag>[FP])|(?(nanoseconds)|(?!)))(?: |$)"
)
_DOCKER = '{"log":'


def fits(sample: Sequence[str]) -> bool:
    return any(line.startswith(_DOCKER) or _CRI.match(line) for line in sample)


def output(lines: Lines) -> Lines:
    """What the program printed, with the runtime's time stamp until it shows a form of its own."""
    has_its_own_form = False
    for number, stamp, text in _entries(lines):
        has_its_own_form = has_its_own_form or bool(stamp and is_a_record(text))
        yield number, f"{stamp} {text}" if stamp and not has_its_own_form else text


def _entries(lines: Lines) -> Iterator[tuple[int, str, str]]:
    """The number, stamp and text of each line. A runtime stores a long one in parts."""
    begun: dict[str, tuple[int, str, str]] = {}  # by stream
    for number, line in lines:
        stream, stamp, text = _docker(line) or _cri(line) or ("", "", f"{line}\n")
        first, stamp, before = begun.pop(stream, (number, stamp, ""))
        if text.endswith("\n") or len(before) > LONGEST_LINE:
            yield first, stamp, (before + text).rstrip("\r\n")
        else:
            begun[stream] = first, stamp, before + text
    yield from begun.values()


def _docker(line: str) -> tuple[str, str, str] | None:
    try:
        entry = json.loads(line) if line.startswith(_DOCKER) else {}
        stream = "stderr" if entry.get("stream") == "stderr" else "stdout"
        return stream, str(entry.get("time", "")), entry["log"].encode(errors="replace").decode()
    except (ValueError, RecursionError, KeyError, AttributeError):
        return None


def _cri(line: str) -> tuple[str, str, str] | None:
    if not (found := _CRI.match(line)):
        return None
    ending = "" if found["tag"] == "P" else "\n"
    return found["stream"] or "", found["stamp"], line[found.end() :] + ending
