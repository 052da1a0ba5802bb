"""strace's and ltrace's output, line by line."""

import re
from collections.abc import Sequence
from itertools import islice

from diag._model.calls import FORKS, WRITES, Call
from diag._model.events import Exit, Gap, LibraryCall
from diag._model.records import Record
from diag._model.source import Clock, Source
from diag._readers.limits import LONGEST_ARGUMENTS, LONGEST_STRING, MOST_FRAMES
from diag._readers.strace import events, grammar
from diag._readers.strace.clock import Timekeeper
from diag._readers.strace.halves import Halves
from diag._readers.strace.ltrace import LtraceReader
from diag._readers.strace.names import UNNAMED
from diag._readers.strace.spelling import respell
from diag._readers.strace.summary import SummaryReader
from diag._readers.strace.tasks import Roll

MOST_ON_A_LINE = 2000  # records, where newlines were lost

_RESUMPTION = re.compile(r"[),] |\)$|<(?:unfinished|detached) ")
_TERMINAL = re.compile(r"[12][,<]")


class StraceReader:
    """`tid` is the owner of lines that carry no pid, where the file's name gives it."""

    def __init__(self, source: Source, tid: int = 0) -> None:
        self.source = source
        self.time = Timekeeper()
        self.roll = Roll(tid)
        self.halves = Halves()
        self.latest: Call | None = None  # the owner of any -k frames that follow
        self.head: re.Match[str] | None = None  # of the latest call
        self.ordinary = 0  # whole calls since the last break or unusual spelling
        self.ltrace = LtraceReader()
        self._open: Call | None = None  # its line stopped short
        self._interrupted = False  # by a notice, so the next text carries on with it
        self._broken = self._detached = False
        self._summary = SummaryReader()

    @property
    def is_between_calls(self) -> bool:
        return self._open is None

    def read(self, number: int, text: str) -> Sequence[Record] | None:
        """The records of one line, or None if it is not strace's."""
        text = text.lstrip()
        head = grammar.HEAD.match(text)
        if head and (not self._interrupted or grammar.is_surely_a_record(head)):
            return self._records(number, text, head)
        if notice := grammar.NOTICE.match(text):
            return self._notice(notice)
        if self._open and self._carries_on(self._open, text):
            call, self._open = self._open, None
            out: list[Record] = []
            self._rest(call, call.args + text, 0, out)
            return out
        if self.head and (frame := events.FRAME.match(text)):
            if self.latest and len(self.latest.stack) < MOST_FRAMES:
                self.latest.stack += (events.frame(frame),)
            return ()
        if self.head and events.ASIDE.match(text):
            return ()
        return self._summary.read(self.source, number, text)

    @property
    def has_just_printed(self) -> bool:
        """Whether foreign text here would be the program's own output."""
        calls = (self._open, self.latest, *islice(self.halves.values(), 100))
        return any(call and call.name in WRITES and _TERMINAL.match(call.args) for call in calls)

    def attach(self, pid: int) -> None:
        """A new recording begins, of this process."""
        self.roll.unmarked = pid

    def elide(self) -> None:
        """Lines were left out here. That is a Gap if more calls follow."""
        self._broken, self.ordinary = self.head is not None, 0
        self.ltrace.reset()

    def pause(self, *, is_over: bool = False) -> Sequence[Record]:
        """The author speaks, or has typed another command. A recording that was stopped, or sits
        in mid-call, ends here with its blocked calls; any other may go on further down."""
        is_stuck = self._open and not grammar.SPLICED.match(self._open.args)
        self.elide()
        if not (is_over or is_stuck or self._detached) or self.head is None:
            return ()
        self._detached, self.roll = False, Roll(0)
        return self.finish()

    def finish(self) -> Sequence[Record]:
        records: list[Record] = []
        self._abandon(records)
        return [*records, *self.halves.unfinished()]

    def _records(self, number: int, text: str, first: re.Match[str]) -> list[Record] | None:
        if first["name"] and not grammar.is_surely_a_record(first):
            is_whole = " = " in text or text.endswith("...>")
            if not is_whole and (self.head is None or self._open):
                return None
        out: list[Record] = []
        head: re.Match[str] | None = first
        for _ in range(MOST_ON_A_LINE):
            if not head:
                break
            end = self._record(number, text, head, out)
            if end is None:
                return out or None
            head = grammar.HEAD.match(text, end) if end < len(text) else None
        else:
            self.source.unread += 1
        return out

    def _record(self, number: int, text: str, head: re.Match[str], out: list[Record]) -> int | None:
        """Read the record at `head`, and say where it ends."""
        self._abandon(out, head)
        if self._broken:
            self._broken = False
            self.halves.doubt(number)
            out.append(Gap(self.source, "elision"))
        tid = self._owner(head)
        time = self.time.read(head["stamp"]) if head["stamp"] else None
        if head["event"]:
            return self._event(number, tid, time, text, head, out)
        name, body = head["name"] or head["resumed"], head.start(head.lastgroup or 0)
        if self.ltrace.claims(name, text[body : body + LONGEST_STRING]):
            body -= len("<... ") * bool(head["resumed"])
            quoted, rest = text[body : body + LONGEST_STRING], text[head.end() :]
            library = LibraryCall(self.source, number, tid, time, quoted, name, rest)
            calls = self.ltrace.read(library, resumed=bool(head["resumed"]))
            if calls is None:
                return None
            self._recognised("ltrace", head)
            out += calls
            return len(text)
        self._recognised("strace", head)
        self._detached = False
        call = Call(self.source, number, tid, time, name, -1, "", "", None, None, None)
        if head["resumed"]:
            call = self.halves.resume(
                call, self.time, is_marked=bool(head["column"] or head["bracketed"])
            )
        else:
            self.halves.pop(tid, None)
        return self._rest(call, text, head.end(), out)

    def _recognised(self, kind: str, head: re.Match[str]) -> None:
        self.source.taken_as(kind)
        self.head = head
        if self.time.clock is not Clock.NONE:
            self.source.clock = self.time.clock

    def _owner(self, head: re.Match[str]) -> int:
        if head["column"]:
            return int(head["column"])
        if not head["bracketed"]:
            return self.roll.unmarked
        tid, unmarked = int(head["bracketed"]), self.halves.get(0)
        may_be_child = unmarked and unmarked.name in FORKS and not head["resumed"]
        if self.roll.is_the_first(tid) and not may_be_child:
            self.roll.unmarked = tid
            if unmarked and head["resumed"]:
                self.halves[tid] = self.halves.pop(0)
        self.roll.announce(tid)
        return tid

    def _rest(self, call: Call, text: str, start: int, out: list[Record]) -> int:
        """Read a call from `start`, where its arguments begin or go on."""
        begun = call.args if start else ""
        if begun.endswith(" ") and text.startswith(" ", start):
            start += 1
        end = grammar.end_of_arguments(text, start)
        self._interrupted = False
        if end is None:
            notice = grammar.NOTICE.search(text, start)
            call.args = (begun + text[start : notice.start() if notice else None]).removesuffix(
                "^C"
            )
            call.args, self._open = call.args[:LONGEST_ARGUMENTS], call
            if notice:
                self._notice(notice)
            return len(text)
        self.latest, args = call, text[start : end.start()]
        if end.lastgroup == "returned":
            call.args = (begun + args).rstrip(" ")
            return self._returned(call, text, end.end(), out)
        call.args = (begun + args.removesuffix(" ").removesuffix("^C"))[:LONGEST_ARGUMENTS]
        if end.lastgroup == "glued":
            return end.start()
        self.ordinary += 1
        if not (end["heir"] and self.roll.unmarked == call.tid):  # it ends in another -ff file
            out += self.halves.suspend(call)
        return grammar.next_head(text, end.end())

    def _returned(self, call: Call, text: str, start: int, out: list[Record]) -> int:
        outcome, end = grammar.outcome(text, start)
        call.outcome = outcome.text[:LONGEST_ARGUMENTS]
        call.result, call.error = outcome.result, outcome.error
        if outcome.duration is not None:
            call.duration = outcome.duration
        if call.name == "write" and (spliced := grammar.SPLICED.match(call.args)):
            call.args = spliced[1]
        self.ordinary = 0 if respell(call) or end < len(text) else self.ordinary + 1
        if call.name in FORKS and call.result and call.result > 0 and self.roll.unmarked == 0:
            self.roll.announce(call.result)
        if not UNNAMED.match(call.name):
            out.append(call)
        return end

    def _carries_on(self, call: Call, text: str) -> bool:
        """Whether `text` ends the open call, whose line the program's own output broke."""
        if _RESUMPTION.match(text):
            return True
        is_broken = self._interrupted or grammar.SPLICED.match(call.args)
        return bool(is_broken and grammar.end_of_arguments(text, 0))

    def _abandon(self, out: list[Record], following: re.Match[str] | None = None) -> None:
        """A line that never ended is a blocked call, unless it was cut or its task went on."""
        call, self._open, self._interrupted = self._open, None, False
        if call is None:
            return
        went_on = following and following["name"] and self._owner(following) == call.tid
        if spliced := grammar.SPLICED.match(call.args):
            call.args, call.outcome = spliced[1], "?"
            respell(call)
            out.append(call)
        elif call.resumed or went_on or grammar.is_cut(call.args):
            self.source.unread += 1
        else:
            out += self.halves.suspend(call)

    def _notice(self, notice: re.Match[str]) -> Sequence[Record]:
        self._interrupted = self._open is not None
        if notice["verb"] == "attached":
            if self._broken or not (self.head or self.roll.unmarked):
                self.source.taken_as("strace")
                self.attach(int(notice["pid"]))
            self.roll.announce(int(notice["pid"]))
        elif notice["verb"] == "detached":
            self._detached = True
            self.roll.gone(int(notice["pid"]))
        return ()

    def _event(
        self,
        line: int,
        tid: int,
        time: float | None,
        text: str,
        head: re.Match[str],
        out: list[Record],
    ) -> int:
        start, mark = head.start("event"), head["event"][:3]
        closing = text.find(f" {mark}", head.end())
        end = len(text) if closing < 0 else closing + len(mark) + 1
        body, self.latest = text[start:end][:LONGEST_STRING], None
        if superseded := events.SUPERSEDED.match(body):
            self.halves.pop(tid, None)
            if execve := self.halves.pop(int(superseded[1]), None):
                execve.tid, self.halves[tid] = tid, execve
            self.roll.gone(int(superseded[1]))
        elif event := events.event(self.source, line, tid, time, body):
            if not self.ltrace.is_reading:
                self.source.taken_as("strace")
            if time is not None:
                self.source.clock = self.time.clock
            self.head = self.head or head
            out.append(event)
            if isinstance(event, Exit):
                self.halves.pop(tid, None)
                self.roll.gone(tid)
        return grammar.next_head(text, end)
