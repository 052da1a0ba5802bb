"""Where a thread is: /proc/PID/{stack,wchan,syscall}, and the backtraces of gdb and eu-stack."""

import re
from collections.abc import Sequence

from diag._model.calls import Call, Frame
from diag._model.records import Record
from diag._model.snapshots import ThreadInfo
from diag._model.syscalls import names_by_number
from diag._readers.limits import MOST_FRAMES
from diag._readers.listings.context import Context, Listing
from diag._readers.strace.spelling import respell

_TASK = re.compile(r"/task/(\d{1,7})\b", re.ASCII)
_HEADING = re.compile(r"(?:==> )?/proc/(\d{1,7})(?:/task/(\d{1,7}))?/stack(?: <==|:)?", re.ASCII)
_KERNEL_FRAME = re.compile(r"\[<[\da-f]{1,16}>\] (?:0xf+$|([\w.]{1,99})\+0x)")
_WCHAN = re.compile(r"(wchan:\s*)?([a-z_][\w.]{1,60}|0)")
_SYSCALL = re.compile(r"(\d{1,3})((?: 0x[\da-f]{1,16}){6}) (0x[\da-f]+) 0x[\da-f]+", re.ASCII)
_THREAD = re.compile(r"(?:Thread \d+ \(.{0,99}?(?:LWP|process) |TID )(\d{1,7})\b.{0,60}:", re.ASCII)
_USER_FRAME = re.compile(
    r"#(\d{1,5}) +(?:(<signal handler called>)|(?:(0x[\da-f]{1,16})(?: in | |$))?([^ (]*)( ?\()?)",
    re.ASCII,
)
_LIBRARY = re.compile(r" (?:from|-) (/\S+)$")
_ARCHITECTURES = {0x7: "x86_64", 0xF: "aarch64"}  # by the top digit of a 48-bit stack pointer


class _Stack(Listing):
    """Gathers the frames under one heading into a thread."""

    _thread: ThreadInfo | None = None
    _heading: re.Match[str] | None = None

    def flush(self) -> Sequence[Record]:
        thread, self._thread, self._heading = self._thread, None, None
        return [thread] if thread and (thread.kernel_stack or thread.user_stack) else ()


class KernelStack(_Stack):
    KIND = "/proc/PID/stack"

    def read(self, number: int, text: str) -> Sequence[Record] | None:
        if heading := _HEADING.fullmatch(text):
            done, self._heading = self.flush(), heading
            return done
        frame = _KERNEL_FRAME.match(text)
        if not frame:
            return None
        if self._thread is None:
            self._thread = _thread(self.context, number, text)
            if self._heading:
                self._thread.pid = int(self._heading[1])
                self._thread.tid = int(self._heading[2] or self._heading[1])
        if frame[1] and len(self._thread.kernel_stack) < MOST_FRAMES:
            self._thread.kernel_stack += (frame[1],)
        is_outermost = not frame[1] or frame[1].startswith(("entry_SYSCALL", "el0t_64_sync."))
        return self.flush() if is_outermost else ()


class Wchan(Listing):
    KIND = "/proc/PID/wchan"

    def read(self, number: int, text: str) -> Sequence[Record] | None:
        found = _WCHAN.fullmatch(text)
        if not found or not (found[1] or self.context.is_of("wchan")):
            return None
        thread = _thread(self.context, number, text)
        thread.wchan = None if found[2] == "0" else found[2]
        return [thread]


class CurrentCall(Listing):
    KIND = "/proc/PID/syscall"

    def read(self, number: int, text: str) -> Sequence[Record] | None:
        found = _SYSCALL.fullmatch(text)
        if not found:
            return None
        architecture = _ARCHITECTURES.get(int(found[3], 16) >> 44)
        thread = _thread(self.context, number, text)
        if architecture and (name := names_by_number(architecture).get(int(found[1]))):
            words = enumerate(found[2].split())  # the first may be descriptor 0
            args = ", ".join(("NULL" if n else "0") if word == "0x0" else word for n, word in words)
            thread.call = Call(
                self.source, number, thread.tid or 0, None, name, -1, args, "", None, None, None
            )
            respell(thread.call)
        return [thread]


class Backtrace(_Stack):
    KIND = "backtrace"
    START = re.compile(r"#\d{1,5} +\S")

    def read(self, number: int, text: str) -> Sequence[Record] | None:
        if heading := _THREAD.fullmatch(text):
            done, self._heading = self.flush(), heading
            return done
        found = _USER_FRAME.match(text)
        if not found or not (found[2] or found[3] or found[5]):
            return None
        done = self.flush() if self._thread and found[1] == "0" else ()
        if self._thread is None:
            self._thread = _thread(self.context, number, text)
            self._thread.tid = int(self._heading[1]) if self._heading else None
        function, library = found[2] or found[4].replace("??", ""), _LIBRARY.search(text)
        frame = Frame(library[1] if library else "", function or None, int(found[3] or "0", 16))
        self._thread.user_stack = (*self._thread.user_stack, frame)[:MOST_FRAMES]
        return done


def _thread(context: Context, number: int, text: str) -> ThreadInfo:
    task, pid = _TASK.search(context.command or context.source.name), context.pid
    tid = int(task[1]) if task else None if "/task/" in context.command else pid
    return ThreadInfo(source=context.source, line=number, text=text, pid=pid, tid=tid)
