"""Works out which process of a trace is the daemon, and which program a process is."""

from diag._daemons import profile_named, profiles
from diag._model.events import HANDOVER
from diag._model.snapshots import ProcessInfo
from diag._model.source import Quotable, is_later, seconds_between
from diag._state.state import State
from diag._state.tasks import Process, Trace
from diag._state.trackers.datagrams import Datagrams
from diag._state.trackers.listings import Listings
from diag._state.trackers.logs_read import LogsRead


def main_process(trace: Trace) -> Process:
    """The first process, or the daemon that it left behind when it forked and exited."""
    process = trace.root
    while process.youngest and _is_heir(process.youngest, process):
        process = process.youngest
    return process


def main_processes(state: State) -> list[Process]:
    """That of each trace. With no clock, each file of strace -ff is a trace: not a child's."""
    mains = [main_process(trace) for trace in state.traces.values()]
    tasks = (task for trace in state.traces.values() for task in trace.tasks.values())
    children = {t.tid for t in tasks if t.process.born and not t.last and t.process not in mains}
    return [main for main in mains if main.pid not in children]


def _is_heir(child: Process, parent: Process) -> bool:
    end, childs_end = parent.end, child.end
    if not end or parent.status != 0 or parent.told_to_stop:
        return False
    if childs_end and not is_later(childs_end, end):  # it was quicker than its parent
        return child.is_forked_copy and child.leads_session and _is_soon(child.born, end)
    if child.executed and (profile := profile_named(child.name)):
        return not profile.is_per_job
    if child.executed and profile_named(parent.name):
        return False  # a job
    return child.leads_session or _is_soon(child.born, end)


def _is_soon(earlier: Quotable | None, later: Quotable) -> bool:
    return earlier is not None and (seconds_between(earlier, later) or 0) <= HANDOVER


def is_command(process: Process) -> bool:
    """Whether it is another program that the daemon ran: a job, a script or a compiler."""
    main = main_process(process.trace)
    while process is not main and process.is_forked_copy and process.parent:
        process = process.parent
    return process is not main and process.born is not None and not profile_named(process.name)


def full_name(name: str | None) -> str | None:
    """The name, made whole if lsof or the kernel cut a known daemon's short."""
    profile = profile_named(name)
    return profile.name if profile else name


def name_of(state: State, process: Process) -> str | None:
    while process.is_forked_copy and process.parent and not process.name:
        process = process.parent
    if process.name:
        return full_name(process.name)
    listings = state[Listings]
    names = [info.name for info in listings.rows(ProcessInfo) if info.pid == process.pid]
    names += [listing.command for listing in listings.of(process)]
    listed = full_name(next(filter(None, names), None))
    return listed or _recognised(state, process) or _logging_as(state, process)


def pid_of(state: State, process: Process) -> int | None:
    return next((listing.pid for listing in state[Listings].of(process)), process.pid)


def _logging_as(state: State, process: Process) -> str | None:
    """The daemon whose log the process writes, or whose log gives its pid."""
    logs, pid = state[LogsRead].logs, process.pid
    own = [log for log in logs if log.writer is process]
    own += [log for log in logs if pid and pid in (log.pid, log.last.pid)]
    return next((log.daemon for log in own if profile_named(log.daemon)), None)


def _recognised(state: State, process: Process) -> str | None:
    table = process.table
    closed = [*table.closed_logs.values(), *table.closed.values()]
    descriptors = [*table.open.values(), *(closure.descriptor for closure in closed)]
    files = [descriptor.file for descriptor in descriptors[:500]]
    written = [file.path for file in files if file.path and file.mode != "r"]
    ports = {file.local.port for file in files if file.local}
    by_path = [p for p in profiles() if any(part in path for part in p.paths for path in written)]
    receiving = (
        f.descriptor.file for f in state[Datagrams].received.values() if f.process is process
    )
    datagram = [*(file for file in files if file.protocol == "udp"), *receiving]
    udp = {file.local.port for file in datagram if file.local}
    by_port = [p for p in profiles() if ports & set(p.ports) or udp & set(p.udp_ports)]
    candidates = by_path or by_port
    return candidates[0].name if len(candidates) == 1 else None
