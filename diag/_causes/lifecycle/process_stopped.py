"""The daemon is stopped or frozen.

A signal such as SIGSTOP, a debugger or a frozen control group keeps the daemon from running. It
logs nothing and its ports still accept connections, so all that shows is time-outs elsewhere.
"""

from collections.abc import Iterator
from pathlib import PurePosixPath

from diag._causes.blocking import blocked_write, file_lock_wait
from diag._causes.peers import peer_stalled
from diag._daemons import is_daemon
from diag._daemons.advice import Step
from diag._model.diagnosis import Subject
from diag._model.phrases import duration
from diag._model.snapshots import ProcessInfo, WaitLink
from diag._model.source import Source, seconds_between
from diag._rules.cause import CONFIRMED, POSSIBLE, Cause, Fault, Quote, Urgency, quoted
from diag._rules.effects import LOSES_NODE, STALLS, Level
from diag._rules.logged import is_node
from diag._rules.standstills import Standstill, listed_standstills
from diag._state.identity import full_name, name_of, pid_of
from diag._state.state import State
from diag._state.tasks import Process
from diag._state.trackers.logs_read import LogsRead
from diag._state.trackers.stops import Stop, Stops

NOTICED = 1  # seconds from which a stop that has ended is worth telling
_BY_A_TERMINAL = {
    "SIGTSTP": "SIGTSTP is what Ctrl-Z sends: it was started in a terminal's foreground.",
    "SIGTTIN": "It read a terminal from the background, and will stop at the next read.",
    "SIGTTOU": "It used a terminal from the background, and will stop at the next use.",
}


def detect(state: State) -> Iterator[Fault]:
    faults = [_listed(state, each) for each in listed_standstills(state) if _matters(state, each)]
    for stop in state[Stops].latest.values():
        faults += _traced(state, stop) if _is_the_daemon(state, stop.process) else ()
    told = set(filter(None, _holding_others_up(state))) if faults else set()
    yield from (f for f in faults if f.subject.pid not in told or state.is_target(f.subject.pid))


def _is_the_daemon(state: State, process: Process) -> bool:
    """False for a job: schedulers and shells suspend those on purpose."""
    name, root = name_of(state, process), process.trace.root
    is_worker = name is not None and name == name_of(state, root)
    return state.is_target(process.pid) or process is root or is_worker or is_daemon(name)


def _matters(state: State, standstill: Standstill) -> bool:
    info = standstill.info
    if process := _traced_process(state, info):
        return _is_the_daemon(state, process)
    has_other_subject = state.traces or any(is_daemon(log.daemon) for log in state[LogsRead].logs)
    may_be_meant = standstill.is_alone or info.parent == 1
    return is_daemon(info.name) or (may_be_meant and not has_other_subject)


def _traced(state: State, stop: Stop) -> Iterator[Fault]:
    if not stop.began:
        return
    seconds = seconds_between(stop.began, stop.continued) if stop.continued else None
    if stop.lasts:
        does = f"is stopped by {_signal_and_sender(stop)}, so it answers nobody."
        urgency = Urgency.NOW
    elif seconds and seconds >= NOTICED:
        does = f"was stopped for {duration(seconds)} by {_signal_and_sender(stop)}."
        urgency = Urgency.OVER
    else:
        return
    name = name_of(state, stop.process)
    yield Fault(
        key_suffix=name or "",
        does=does,
        confidence=CONFIRMED,
        evidence=[*quoted(stop.sent), Quote(stop.began), *quoted(stop.continued)],
        subject=Subject(process=name, pid=pid_of(state, stop.process)),
        urgency=urgency,
        details=[text for signal, text in _BY_A_TERMINAL.items() if signal == stop.began.name],
        values={"signalled": stop.lasts},
        fix=[] if stop.lasts else ["Find out who stopped it, so that it does not happen again."],
    )


def _signal_and_sender(stop: Stop) -> str:
    assert stop.began
    info = stop.sent.info if stop.sent else {}
    if info.get("si_pid", "0") == "0":
        return stop.began.name
    return f"{stop.began.name} from process {info['si_pid']} (uid {info.get('si_uid', 'unknown')})"


def _listed(state: State, standstill: Standstill) -> Fault:
    info, tracer = standstill.info, standstill.tracer
    process = _traced_process(state, info)
    stop = state[Stops].latest.get(process) if process else None
    stop = stop if stop and stop.lasts else None
    if process and not stop and not info.source.live and process.trace.calls:
        confidence = POSSIBLE  # it runs in the trace, and which came first is not known
    else:
        confidence = standstill.confidence
    name, host = full_name(info.name), _node_of(state, info)
    how = f"stopped by {_signal_and_sender(stop)}" if stop else standstill.how
    return Fault(
        key_suffix=":".join(filter(None, (name, host))),
        summary=f"{name or 'The process'} (pid {info.pid}){f' on {host}' if host else ''} "
        f"is {how}, so it answers nobody.",
        confidence=confidence,
        evidence=[*quoted(stop.sent if stop else None), Quote(info), *quoted(tracer, "its tracer")],
        subject=Subject(process=name, pid=info.pid, host=host),
        values={
            "signalled": standstill.kind == "signal",
            "debugged": standstill.kind == "debugger",
            "frozen": standstill.kind == "freezer",
            "tracer": tracer and tracer.pid,
            "tracer_stopped": standstill.kind == "tracer",
            "freezer": info.freezer,
            "thawed": "THAWED" if (info.freezer or "").endswith(".state") else "0",
        },
    )


def _traced_process(state: State, info: ProcessInfo) -> Process | None:
    """The same process in a trace. A pid in another folder may be another host's."""
    beside = (t for t in state.traces.values() if _folder(t.source) == _folder(info.source))
    processes = (task.process for trace in beside if (task := trace.tasks.get(info.pid)))
    return next((process for process in processes if process.pid == info.pid), None)


def _folder(source: Source) -> PurePosixPath:
    return PurePosixPath(source.name).parent


def _node_of(state: State, info: ProcessInfo) -> str | None:
    folder = _folder(info.source).name
    return folder if not info.source.live and is_node(state, folder) else None


def _holding_others_up(state: State) -> Iterator[int | None]:
    """The pids of which the finding on a waiting process tells already, with their state."""
    for cause in (peer_stalled, file_lock_wait, blocked_write):
        for record, _ in (quote for fault in cause.detect(state) for quote in fault.evidence):
            if isinstance(record, ProcessInfo):
                yield record.pid
            elif isinstance(record, WaitLink):
                yield record.holder


CAUSE = Cause(
    lookalike="A suspended job, and the brief stops that strace makes at each call.",
    confirm=(
        "ps -o pid,stat,wchan:20,cmd -p {pid}",
        "grep -E 'State|TracerPid' /proc/{pid}/status",
    ),
    fix=(
        "Ask who stopped it: it may be on purpose, or another daemon may have taken over its work.",
        Step("If not, let it go on: `kill -CONT {pid}`.", when="signalled !host"),
        Step("If not, let it go on. On {host}: `kill -CONT {pid}`.", when="signalled host"),
        Step("If not, have the debugger detach from it. SIGCONT does not help.", when="debugged"),
        Step("If not, let its tracer go on: `kill -CONT {tracer}`.", when="tracer_stopped"),
        Step(
            "If not, thaw it with what froze it, such as systemctl thaw or docker unpause.",
            when="frozen",
        ),
        Step(
            "Failing that, this thaws every process in the group: `echo {thawed} > {freezer}`.",
            when="freezer",
        ),
    ),
    level=Level.HALTED,
    leads_to=(STALLS, LOSES_NODE),
)
