"""The daemon died of a signal.

A signal ended the daemon. Its si_code says whether the daemon faulted or another process sent it,
which decides between a bug report and a search for the sender.
"""

from collections.abc import Iterator

from diag._daemons.advice import Step
from diag._model.calls import WRITES
from diag._model.diagnosis import Subject
from diag._model.events import Signal
from diag._model.snapshots import ProcessInfo
from diag._rules.cause import CONFIRMED, Cause, Fault, Quote, quoted
from diag._rules.daemon_deaths import (
    is_of_a_daemon,
    loops,
    name_of_dead,
    names_in_loops,
    urgency_of_deaths,
    was_asked_for,
    was_followed,
)
from diag._rules.effects import CRASHES, IS_GONE, LOSES_NODE, Level
from diag._state.state import State
from diag._state.trackers.deaths import FAULTS, Death, Deaths
from diag._state.trackers.facts import CHILD_DIED, IDENTIFIED, Facts
from diag._state.trackers.listings import Listings

_SENT = ("SI_USER", "SI_TKILL", "SI_QUEUE")
_RAISED_FOR = {
    "SIGPIPE": "It wrote to a pipe or socket whose reader had gone.",
    "SIGXFSZ": "It wrote past its limit on file size.",
    "SIGXCPU": "It used up its limit on CPU time.",
    "SIGSYS": "It made a system call that its seccomp filter forbids.",
}
_OOM_KILLS = "dmesg -T | grep -i 'killed process'"
_FIND_SENDER: list[str | Step] = [
    "Start {process} again if nothing has.",
    "Find out why it was sent. To catch the sender next time, audit every kill on the host: "
    "`auditctl -a always,exit -F arch=b64 -S kill -k signals`. The same with -d undoes that.",
]


def detect(state: State) -> Iterator[Fault]:
    looped, looping = names_in_loops(state), names_in_loops(state, ongoing=True)
    in_loops = {death for run in loops(state) for death in run}
    faults = []
    for series in state[Deaths].series.values():
        death = next((each for each in reversed(series) if each.signal), None)
        if not death or death in in_loops or not _matters(state, death):
            continue
        name, urgency = name_of_dead(state, death), urgency_of_deaths(state, [death])
        # A loop that is over explains what was logged, but no death that is traced.
        if (name and name in (looped if death.fact else looping)) or urgency is None:
            continue
        if death.fact and state.target_named(name):
            continue  # the target is alive, so this was an earlier run
        origin = death.life.signals.get(death.signal or "")
        why, was_sent = _why(state, death, origin)
        fault = Fault(
            key_suffix=f"{name or 'process'}:{death.signal}",
            does=f"died of {death.signal}. {why or _unknown(death)}",
            confidence=CONFIRMED,
            evidence=[*quoted(origin), Quote(death.record)],
            subject=Subject(process=name, pid=death.life.pid),
            urgency=urgency,
            is_lasting=True,
            fix=_FIND_SENDER if was_sent else [],
            confirm=[_OOM_KILLS] if death.signal == "SIGKILL" else [],
            values={"dead_pid": death.life.pid},
        )
        faults.append((not why, fault))
    # The sighting that knows where the signal came from speaks for the others.
    yield from (fault for _, fault in sorted(faults, key=lambda pair: pair[0]))


def _matters(state: State, death: Death) -> bool:
    if was_asked_for(death):
        return False
    life, call = death.life, death.last_call
    if death.fact:
        return death.signal != "SIGPIPE" or death.fact.kind is CHILD_DIED
    # Live, the target is known, and any other process is a child even if its fork was not seen.
    trace = life.process.trace if life.process else None
    is_stray = trace and trace.source.live and trace.root is not life.process
    if life.parent is None and not is_stray:
        is_piped = call is not None and call.name in WRITES and call.fd == 1
        return not (death.signal == "SIGPIPE" and is_piped)  # as `| head` ends it
    if is_of_a_daemon(state, death):
        return death.signal in FAULTS or death.signal == "SIGKILL"
    is_worker = life.process and was_followed(death) and life.process.is_forked_copy
    origin = life.signals.get(death.signal or "")
    faulted = origin is not None and origin.info.get("si_code", "SI_USER") not in _SENT
    return bool(is_worker and faulted and death.signal in FAULTS)


def _why(state: State, death: Death, origin: Signal | None) -> tuple[str, bool]:
    """A sentence on where the signal came from, and whether another process sent it."""
    fields = death.fact.fields if death.fact else {}
    if "no longer responding" in fields.get("reason", ""):
        return "Its supervisor ended it because it had hung.", False
    if origin:
        code, sender = origin.info.get("si_code"), origin.info.get("si_pid")
        is_sent, address = code in _SENT, origin.info.get("si_addr")
    else:
        code, sender, address = fields.get("code"), fields.get("sender"), fields.get("address")
        is_sent = code is not None and int(code) <= 0
    is_own = sender == str(death.life.pid) or (death.life.pid is None and code == "SI_TKILL")
    if death.signal in _RAISED_FOR and (is_own or not is_sent or death.signal == "SIGPIPE"):
        return _RAISED_FOR[death.signal], False
    if is_sent and not is_own:
        uid = origin.info.get("si_uid") if origin else fields.get("uid")
        by = f"{_named(state, sender)}{f' (uid {uid})' if uid else ''}"
        return f"It did not fault: {by} sent the signal.", True
    if is_sent:
        return "It raised the signal itself, as a failed assertion or a crash handler does.", False
    if address and death.signal in FAULTS:
        return f"It faulted at address {address}: this is a bug in it or a library.", False
    return "", False


def _named(state: State, pid: str | None) -> str:
    if pid in (None, "0"):
        return "a process outside its PID namespace"
    names = [row.name for row in state[Listings].rows(ProcessInfo) if str(row.pid) == pid]
    logs = (fact.daemon for fact in state[Facts].ever(IDENTIFIED) if fact["pid"] == pid)
    name = next(filter(None, [*names, *logs]), None)
    return f"{name}, pid {pid}" if name else f"process {pid}"


def _unknown(death: Death) -> str:
    if death.signal == "SIGKILL":
        return "The sender is not shown: the OOM killer, a service manager and a person look alike."
    return "Whether it faulted or was sent the signal is not shown."


CAUSE = Cause(
    lookalike="An orderly shutdown by SIGTERM or SIGINT, and jobs being killed.",
    confirm=(
        "coredumpctl info {dead_pid}",
        "journalctl -n 50 -u {unit}",
    ),
    fix=(
        "If it faulted, keep the core file and send its backtrace to the maintainers.",
        "Start {process} again if nothing has.",
    ),
    level=Level.OUTCOME,
    leads_to=(IS_GONE, LOSES_NODE),
    is_effect=(CRASHES,),
)
