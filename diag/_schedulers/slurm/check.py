"""Which of Slurm's daemons should run on a host, and what `diag check` asks slurmctld."""

import re
import time
from collections.abc import Iterator, Sequence
from functools import cached_property

from diag._check.host import LOOPBACK
from diag._check.scheduler import Ask, Door, Expectation, Question, Scheduler, because_of, port_in
from diag._live.proc.configuration import argument_of
from diag._live.proc.processes import command_line
from diag._model.checkup import MUNGED
from diag._model.node_sets import contains, expand, fold, short_name
from diag._model.records import Record
from diag._model.snapshots import Job, Node, Setting
from diag._readers.in_force import InForce
from diag._rules.nodes import is_out
from diag._schedulers.slurm.readers.config_hash import ConfigHash
from diag._schedulers.slurm.readers.scontrol import Scontrol
from diag._schedulers.slurm.readers.sdiag import Sdiag
from diag._schedulers.slurm.readers.sinfo import Sinfo
from diag._schedulers.slurm.readers.squeue import Squeue

SECOND_LOOK = 2  # seconds before a question is put again, to see what has changed
REGISTERING = 5  # the same, when slurmctld has just started
# The columns of `sinfo -lR` and `squeue -l`, uncut. A job's name is its owner's text, so it is
# left out, and its end stands in place of its time limit.
SINFO = "--format=%E %u %H %T %N"
SQUEUE = ("--all", "--noheader", "--states=COMPLETING", "--format=%i %P - %u %T %M %e %D %R")
SDIAG = Question("sdiag", [], Sdiag)
_LACKS_NODES = re.compile("ReqNodeNotAvail|Nodes required")
_CONTROLLER = re.compile(r"([\w.-]+)(?:\(([\w.:-]+)\))?")
_OLD_CONTROLLERS = {"ControlMachine": "ControlAddr", "BackupController": "BackupAddr"}


class Slurm(Scheduler):
    NAME = "slurm"
    DAEMONS = ("slurmctld", "slurmdbd", "slurmd", "sackd")
    CONTROLLER = JOB_DAEMON = "slurmctld"
    NODE_DAEMON = "slurmd"
    FOLDERS = ("/usr/bin", "/usr/local/bin", "/opt/slurm/bin")
    VARIABLES = ("SINFO_", "SQUEUE_", "SCONTROL_", "SLURM_TIME_FORMAT", "SLURM_CLUSTERS")
    NOT_FOUND = "Invalid job id|Invalid node name|Node .* not found"

    @cached_property
    def _conf(self) -> InForce:
        is_controller = self.host.pids(self.CONTROLLER)
        return self.host.settings(self.CONTROLLER if is_controller else self.NODE_DAEMON)

    def expectations(self) -> Iterator[Expectation]:
        daemons = list(self._daemons())
        yield from daemons
        names = {each.name for each in daemons} | set(filter(self.host.pids, self.DAEMONS))
        if "slurmdbd" in names:
            yield from self._database()
        kind = self._conf.value("AuthType") or self.host.settings("slurmdbd").value("AuthType")
        row = next(reversed(self._conf.settings("AuthType")), None)
        if (kind or "munge").endswith("munge") and (names or self.controllers()):
            yield Expectation(MUNGED, because_of(row) if row else "Slurm authenticates with it")
        elif row and row.value.endswith("/slurm") and not names - {"sackd"}:
            # Any other daemon would serve its socket.
            yield Expectation("sackd", because_of(row), leads_to="authentication-failed")

    def _daemons(self) -> Iterator[Expectation]:
        """By slurm.conf where there is one: packages enable every unit on every host."""
        if not self._conf.paths:
            for name in ("slurmd", "sackd"):  # they fetch it
                yield from self.enabled(name, name)
        own = [row for row, door in self._controllers() if self.host.is_called(door.host)]
        if own:
            yield Expectation("slurmctld", because_of(own[0]))
        for row, _ in self._node_lines[:1]:
            yield Expectation("slurmd", because_of(row))
        if accounting := self._accounting(is_controller=bool(own)):
            yield Expectation("slurmdbd", because_of(accounting))

    def _accounting(self, *, is_controller: bool) -> Setting | None:
        """The setting that puts slurmdbd here. Other hosts may share a file that says localhost."""
        for row in self.host.settings("slurmdbd").settings("DbdHost"):
            if self.host.is_called(row.value):
                return row
        place = self._conf.value("AccountingStorageHost") or "localhost"
        is_here = self.host.is_called(place) or (is_controller and place in LOOPBACK)
        kinds = self._conf.settings("AccountingStorageType")[-1:]
        return next((row for row in kinds if is_here and row.value.endswith("slurmdbd")), None)

    def _database(self) -> Iterator[Expectation]:
        conf = self.host.settings("slurmdbd")
        place, port = conf.value("StorageHost") or "localhost", conf.value("StoragePort")
        if conf.value("StorageType") and (place in LOOPBACK or self.host.is_called(place)):
            why = "slurmdbd keeps its records in a database on this host"
            yield Expectation("mariadbd", why, "database-failure", ("mysqld",), port_in(port, 3306))

    @cached_property
    def _node_lines(self) -> list[tuple[Setting, str]]:
        """Each line that makes this host a node, with the node's name."""
        own, found = {self.host.name, short_name(self.host.name), "localhost"}, []
        for row in self._conf.settings("NodeName"):
            nodes, *rest = row.value.replace('"', "").split() or [""]
            words = {key.lower(): value for key, _, value in (w.partition("=") for w in rest)}
            hosts = words.get("nodehostname", nodes)
            if words.get("state", "").upper() != "FUTURE" and any(contains(hosts, n) for n in own):
                pairs = zip(_in_order(nodes), _in_order(hosts), strict=False)
                found += [(row, node) for node, host in pairs if host in own]
        return found

    def own_nodes(self) -> list[str]:
        pids = self.host.pids("slurmd")
        given = [name for pid in pids if (name := argument_of(command_line(pid), "-N"))]
        configured = [node for _, node in self._node_lines]
        return configured or given or ([short_name(self.host.name)] if pids else [])

    def controllers(self) -> list[Door]:
        return [door for _, door in self._controllers()]

    def _controllers(self) -> Iterator[tuple[Setting, Door]]:
        conf = self._conf
        port = port_in(conf.value("SlurmctldPort"), 6817)
        for setting in ("SlurmctldHost", *_OLD_CONTROLLERS):
            other = conf.value("SlurmctldAddr") or conf.value(_OLD_CONTROLLERS.get(setting, ""))
            for row in conf.settings(setting):
                for name, address in _CONTROLLER.findall(row.value.partition(" ")[0]):
                    yield row, Door(self.CONTROLLER, name, address or other or name, port)

    def about_nodes(self, ask: Ask, nodes: Sequence[str]) -> Iterator[Record]:
        """Only for one node can slurmctld be asked narrowly, and for no part of the queue."""
        # It logs an error if that is no node of its, so a name that was typed is not sent.
        one = [f"--nodes={nodes[0]}"] if len(nodes) == 1 and nodes[0] in self.own_nodes() else []
        sinfo = Question("sinfo", ["--all", SINFO, *one], Sinfo)
        records = ask(sinfo)
        ending = _in_state("completing", records, nodes)
        # A node counts as silent after a resume, and as unknown after a start, until it is pinged.
        silent = _in_state("not_responding", records, nodes) - _in_state("down", records, nodes)
        unknown = _in_state("unknown", records, nodes)
        if ending or silent or unknown:
            time.sleep(REGISTERING if unknown else SECOND_LOOK)
            records = ask(sinfo)
            ending &= _in_state("completing", records, nodes)
        yield from records
        if ending:
            yield from ask(Question("squeue", [*SQUEUE, f"--nodelist={fold(ending)}"], Squeue))

    def about_job(self, ask: Ask, job: str) -> list[Record]:
        records = ask(Question("scontrol show job", ["--all", "show", "job", job], Scontrol))
        waiting = (row for row in records if isinstance(row, Job) and not row.other_nodes)
        if row := next((row for row in waiting if _LACKS_NODES.match(row.reason or "")), None):
            # Naming a partition implies --all, and sinfo refuses to have both.
            answer = ask(Question("sinfo", [SINFO, f"--partition={row.queue}"], Sinfo))
            out = (each for each in answer if isinstance(each, Node) and is_out(each))
            row.other_nodes = fold(name for each in out for name in expand(each.name)) or None
            records += answer if ask.has_failed else []
        return records

    def greeting(self, ask: Ask) -> list[Record]:
        return ask(Question("scontrol show config", ["show", "config"], ConfigHash))

    def about_daemons(self, ask: Ask) -> Iterator[Record]:
        if self.host.pids(self.CONTROLLER):
            # Its counts are since slurmctld started: only two samples tell of the present.
            first = ask(SDIAG)
            time.sleep(0 if ask.has_failed else SECOND_LOOK)
            second = ask(SDIAG)
            yield from (second or first) if ask.has_failed else (*first, *second)
        elif self.host.pids(self.NODE_DAEMON):
            yield from self.greeting(ask)

    def doors(self, ask: Ask, nodes: Sequence[Node]) -> Iterator[Door]:
        names, usual = ",".join(row.name for row in nodes), self._conf.value("SlurmdPort")
        for row in ask(Question("scontrol show node", ["--all", "show", "node", names], Scontrol)):
            if isinstance(row, Node):
                port = row.port or port_in(usual, 6818)
                yield Door(self.NODE_DAEMON, row.name, row.address or row.name, port)


def _in_order(nodes: str) -> list[str]:
    """The names as they are written, since NodeName and NodeHostname go together by place."""
    return [name for part in re.split(r",(?![^\[]*\])", nodes) for name in expand(part)]


def _in_state(state: str, records: list[Record], wanted: Sequence[str]) -> set[str]:
    rows = (row for row in records if isinstance(row, Node) and state in row.states)
    names, short = {name for row in rows for name in expand(row.name)}, set(map(short_name, wanted))
    return {name for name in names if not short or short_name(name) in short}


SCHEDULER = Slurm
