"""What is left of a daemon that is dead, and what the kernel and systemd have said of any."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from diag._check.kernel_log import mentions
from diag._daemons import family_of, profile_named, recognise
from diag._live.last_logs import last_logs
from diag._live.proc.log_tails import LogTails
from diag._live.proc.timeouts import ChildReader
from diag._model.checkup import DaemonRow
from diag._model.logs import LogLine
from diag._model.records import Record
from diag._model.snapshots import ProcessInfo
from diag._state.trackers.roll_call import AFTERMATH, LEAD_UP

LAST_MINUTES = 600  # seconds before its last line that can bear on its end
LAST_LINES = 8
START_UP = 5  # seconds
_FAILURES = {"fatal", "child-died", "crashed", "out-of-memory", "signal-caught", "reported-dead"}
_FAILURES |= {"restarts-abandoned", "start-skipped", "service-user-unknown"}


def remains(row: DaemonRow, kernel: Sequence[LogLine]) -> list[Record]:
    """Its row, its settings, and the last that it, systemd and the kernel said of it."""
    records = list(last_logs(row.name))
    own = sorted((r for r in records if isinstance(r, LogLine)), key=lambda line: line.time or 0)
    end = (own[-1].time or 0) if own else 0
    killings = [line for line in kernel if mentions(line, row.name) and (line.time or 0) >= end]
    lines = _since_shutdown(
        [line for line in own if (line.time or end) >= end - LAST_MINUTES] + killings[-LAST_LINES:]
    )
    failed = lines[-1].time if _shows_failure(lines) else None
    kept = set(lines)
    return [
        replace(row, failed=failed),
        *(each for each in records if not isinstance(each, LogLine) or each in kept),
        *(line for line in killings if line in kept),
    ]


def _kinds(line: LogLine) -> set[str]:
    """What it states. An exit with a status is a failure."""
    said = recognise(line.message, family_of(line.daemon))
    orderly = ("0", *(str(n) for each in said for n in each.profile.orderly_statuses))
    is_failing = any(
        s.kind == "exited" and s.fields.get("status", "0") not in orderly for s in said
    )
    return {"fatal"} if is_failing else {each.kind for each in said}


def _from_last(kind: str, lines: list[LogLine]) -> list[LogLine]:
    places = (place for place in reversed(range(len(lines))) if kind in _kinds(lines[place]))
    return lines[next(places, 0) :]


def _since_shutdown(lines: list[LogLine]) -> list[LogLine]:
    """The lines from its last orderly stop, or if it has run since, those after that stop."""
    rest = _from_last("exited", lines)
    has_run_since = any(_kinds(line) & {"started", *_FAILURES} for line in rest[1:])
    return rest[1:] if rest and has_run_since and "exited" in _kinds(rest[0]) else rest


def _shows_failure(lines: list[LogLine]) -> bool:
    run = _from_last("started", lines)
    if any(_kinds(line) & _FAILURES for line in run[-LAST_LINES:]):
        return True
    # Not every daemon marks its last words.
    is_brief = bool(run) and (run[-1].time or 0) - (run[0].time or 0) <= START_UP
    return is_brief and run[-1].is_error


def restarts(info: ProcessInfo) -> Iterator[Record]:
    """What systemd said of a daemon before it started it, if that was lately."""
    profile = profile_named(info.name)
    is_young = info.started and info.time and info.time - info.started < LAST_MINUTES
    if profile and info.unit and info.started and is_young:
        earlier = replace(info, started=info.started - LAST_MINUTES)
        journal = LogTails(info.pid, ChildReader())
        yield from journal.of_journal(earlier, ["_PID=1", f"UNIT={info.unit}.service"])


def lines_around(moment: float, daemon: str, before: float) -> Iterable[Record]:
    """What an earlier run of a daemon, which ended `before`, logged as its node was taken out."""
    records = last_logs(daemon, since=moment - LEAD_UP)
    until = min(moment + AFTERMATH, before)
    return (r for r in records if isinstance(r, LogLine) and r.time and r.time < until)
