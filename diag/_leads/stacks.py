"""Where the threads of a pasted backtrace or kernel stack are."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from diag._model.frames import is_of_the_c_library, place_of
from diag._model.phrases import plural
from diag._model.snapshots import ThreadInfo
from diag._rules.cause import Fault, Quote, subject_of
from diag._rules.clue import Clue, Sign, has_fault_in
from diag._rules.excerpts import is_excerpt
from diag._rules.stuck_calls import pasted_threads, stuck_outside_calls
from diag._rules.waiting import Oddness, waiting_by_name
from diag._state.state import State

ODD, UNSURE, IDLE = Oddness.ODD, Oddness.UNSURE, Oddness.IDLE
# What the C library's frames show a thread to be doing. The first that fits counts.
_DOINGS = (
    (r"abort|assert_fail|libc_message|stack_chk_fail|terminate", "aborted", ODD),
    (r"cond_(timed|clock)?wait|sem_(timed)?wait|join", "waits for another thread", IDLE),
    (r"lll_lock|mutex_(timed)?lock|mutex::lock|_L_lock|rwlock_\w*lock", "waits for a lock", ODD),
    (r"getaddrinfo|getnameinfo|gethostby|_nss_|res_\w*(send|query)", "looks up a name", UNSURE),
    (r"connect", "waits for a connection to open", UNSURE),
    (r"accept|poll|select|sleep|pause|sig(timed)?wait|sigsuspend", "waits for work", IDLE),
    (r"wait4|waitp?id", "waits for a child", UNSURE),
    (r"(?<!th)read\b|recv", "waits for data", UNSURE),
    (r"write|send", "waits to write", UNSURE),
)
_SCHEDULER = re.compile(r"switch_to|schedule")
_IDLE_IN_THE_KERNEL = re.compile(r"poll|select|nanosleep|futex|accept|pause|sigtimedwait")
_ONE_MOMENT = " A stack is one moment: look again to see whether it has moved."


def detect(state: State, faults: Sequence[Fault]) -> Iterator[Clue]:
    stuck = [thread for thread, _ in stuck_outside_calls(state) if thread.state == "D"]
    pasted = [thread for thread, _ in pasted_threads(state)]
    least = IDLE if is_excerpt(state) else ODD
    alike: dict[tuple[str, Oddness], list[ThreadInfo]] = defaultdict(list)
    for thread in (*stuck, *pasted):
        doing = _in_user_code(thread) if thread.user_stack else _in_the_kernel(thread)
        if doing and doing[1] >= least and not has_fault_in(faults, thread.source):
            alike[doing].append(thread)
    for (does, oddness), threads in alike.items():
        if oddness == max(each for _, each in alike):
            yield _clue(state, does, oddness, threads)


def _in_user_code(thread: ThreadInfo) -> tuple[str, Oddness]:
    frames = thread.user_stack
    named = [frame for frame in frames if frame.function or frame.library]
    own = next((frame for frame in named if not is_of_the_c_library(frame)), None)
    inner = " ".join(frame.function or "" for frame in frames[: frames.index(own) if own else None])
    where = f"in {place_of(own)}" if own else "in code that the backtrace does not name"
    for pattern, does, oddness in _DOINGS:
        if re.search(pattern, inner):
            return f"{does}, {where}", oddness
    return f"is {where}", UNSURE


def _in_the_kernel(thread: ThreadInfo) -> tuple[str, Oddness] | None:
    functions = [name for name in thread.kernel_stack if not _SCHEDULER.search(name)]
    if function := next(iter(functions), thread.wchan):
        is_idle = _IDLE_IN_THE_KERNEL.search(" ".join([function, *functions]))
        oddness = ODD if thread.state == "D" else IDLE if is_idle else UNSURE
        return f"waits in the kernel, in {function}", oddness
    if thread.call:
        what, oddness = waiting_by_name(thread.call)
        return f"is in {thread.call.name}, waiting for {what}", oddness
    return None


def _clue(state: State, does: str, oddness: Oddness, threads: list[ThreadInfo]) -> Clue:
    thread = threads[0]
    name = f"Thread {thread.tid}" if thread.tid else "A thread"
    summary = f"{name} {does}."
    if len(threads) > 1:
        summary += f" The same goes for {plural(len(threads) - 1, 'more thread')}."
    is_lasting = thread.source.live or does.startswith("aborted")
    return Clue(
        key=f"stack:{does.rpartition(' in ')[2]}",
        summary=summary if is_lasting else summary + _ONE_MOMENT,
        evidence=[Quote(thread)],
        signs=Sign.FINAL if oddness is ODD else Sign.NONE,
        count=len(threads),
        subject=subject_of(state, thread),
    )
