"""strace's output, line by line."""

import re
from collections.abc import Sequence

from diag._model.calls import FORKS, Call
from diag._model.events import Exit, Forking, Signal, Unfinished
from diag._model.records import Record
from diag._model.source import Clock, Source

_LEADER = re.compile(
    r"(?:\[pid +(\d+)\] |(\d{1,7}) +)?(?:(\d\d):(\d\d):(\d\d(?:\.\d+)?) |(\d{9,10}(?:\.\d+)?) )?"
)
_HEAD = re.compile(r"(\w+)\((\d{1,9}(?=[,<) ]))?")
_RESUMED = re.compile(r"<\.\.\. \w+ resumed> ?")
_TAIL = re.compile(r"(.*)\) += ((\?|-?\d+|0x[\da-f]+)\b ?(E[A-Z_\d]+)?.*?|\?.*?)(?: <([\d.]+)>)?$")
_UNFINISHED = re.compile(r" ?<(?:unfinished|detached) \.\.\.>$")
_SIGNAL = re.compile(r"--- (stopped by )?(SIG\w+)")
_EXIT = re.compile(r"\+\+\+ (?:exited with (\d+)|killed by (SIG\w+))")


class StraceReader:
    def __init__(self, source: Source) -> None:
        self.source = source
        self._pending: dict[int, Call] = {}

    def read(self, number: int, text: str) -> Sequence[Record] | None:
        """The records of one line, or None if it is not strace's."""
        leader = _LEADER.match(text)
        assert leader
        tid, body, time = int(leader[1] or leader[2] or 0), text[leader.end() :], None
        if leader[3]:
            time = int(leader[3]) * 3600 + int(leader[4]) * 60 + float(leader[5])
        elif leader[6]:
            time = float(leader[6])
        records = self._body(number, tid, time, body)
        if records is not None:
            self.source.taken_as("strace")
            if time is not None:
                self.source.clock = Clock.TIME_OF_DAY if leader[3] else Clock.EPOCH
        return records

    def finish(self) -> Sequence[Record]:
        return [Unfinished(call) for call in self._pending.values()]

    def _body(self, number: int, tid: int, time: float | None, body: str) -> list[Record] | None:
        source = self.source
        if head := _HEAD.match(body):
            fd, rest = int(head[2] or -1), body[len(head[1]) + 1 :]
            call = Call(source, number, tid, time, head[1], fd, rest, "", None, None, None)
            if half := _UNFINISHED.search(rest):
                call.args = rest[: half.start()]
                self._pending[tid] = call
                return [Forking(call)] if call.name in FORKS else []
            return _completed(call)
        if (resumed := _RESUMED.match(body)) and tid in self._pending:
            call = self._pending.pop(tid)
            call.args += body[resumed.end() :]
            call.resumed = number
            return _completed(call)
        if signal := _SIGNAL.match(body):
            info = dict(re.findall(r"(si_\w+)=(\w+)", body))
            return [Signal(source, number, tid, time, body, signal[2], info, bool(signal[1]))]
        if ending := _EXIT.match(body):
            self._pending.pop(tid, None)
            status = int(ending[1]) if ending[1] else None
            return [Exit(source, number, tid, time, body, status, ending[2])]
        return None


def _completed(call: Call) -> list[Record] | None:
    tail = _TAIL.match(call.args)
    if not tail:
        return None
    call.args, call.outcome = tail[1], tail[2]
    error = re.match(r"(?:-1|\?) (E[A-Z_\d]+)", call.outcome)
    if error:
        call.result, call.error = -1, error[1]
    elif tail[3] and tail[3] != "?":
        call.result = int(tail[3], 16 if "x" in tail[3] else 10)
    call.duration = float(tail[5]) if tail[5] else None
    return [call]
