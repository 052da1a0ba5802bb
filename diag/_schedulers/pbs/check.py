"""Which of OpenPBS's or Torque's daemons should run on a host, and what `diag check` asks."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from diag._check.scheduler import Ask, Door, Expectation, Question, Scheduler, because_of, port_in
from diag._model.checkup import MUNGED
from diag._model.node_sets import short_name
from diag._model.records import Record
from diag._model.snapshots import Node
from diag._readers.in_force import InForce
from diag._readers.listings.context import Listing
from diag._schedulers.pbs.readers.pbsnodes import PbsNodes
from diag._schedulers.pbs.readers.qstat import Qstat

_SWITCHES = {
    "pbs_server": "PBS_START_SERVER",
    "pbs_sched": "PBS_START_SCHED",
    "pbs_comm": "PBS_START_COMM",
    "pbs_mom": "PBS_START_MOM",
}
_TORQUES_UNITS = {
    "pbs_server": ("pbs_server", "torque-server"),
    "pbs_sched": ("pbs_sched", "torque-scheduler"),
    "pbs_mom": ("pbs_mom", "torque-mom"),
    "trqauthd": ("trqauthd",),
}


class _Unread(Listing):
    """For an answer of which it only matters that it came."""

    KIND = "qstat"

    def read(self, number: int, text: str) -> Sequence[Record]:
        return ()


class Pbs(Scheduler):
    NAME = "pbs"
    DAEMONS = (*_SWITCHES, "trqauthd")
    CONTROLLER = JOB_DAEMON = "pbs_server"
    NODE_DAEMON = "pbs_mom"
    FOLDERS = ("/opt/pbs/bin", "/usr/local/bin", "/usr/bin")
    NOT_FOUND = (
        "Unknown [Nn]ode|Unknown Job Id|Job has finished|Server has no node list|job history"
    )

    @cached_property
    def _conf(self) -> InForce:
        """pbs.conf, which only OpenPBS has, and a mom's own file."""
        return self.host.settings(self.NODE_DAEMON)

    def expectations(self) -> Iterator[Expectation]:
        conf = self._conf
        if not conf.value("PBS_SERVER"):
            for row in conf.settings("$pbsserver")[:1] if self.host.logs("pbs_mom") else ():
                yield Expectation("pbs_mom", f"it has run here, and {because_of(row)}")
            for daemon, units in _TORQUES_UNITS.items():
                yield from self.enabled(daemon, *units)
            return
        for daemon, switch in _SWITCHES.items():
            if conf.value(switch) == "1":
                yield Expectation(daemon, because_of(conf.settings(switch)[-1]))
        # The server starts its database, and takes it down with it.
        if self.host.pids("pbs_server") and not conf.value("PBS_DATA_SERVICE_HOST"):
            port = port_in(conf.value("PBS_DATA_SERVICE_PORT"), 15007)
            why = "pbs_server keeps its state in it"
            yield Expectation("postgres", why, "database-failure", ("postmaster",), port)
        if (conf.value("PBS_AUTH_METHOD") or "").lower() == "munge":
            yield Expectation(MUNGED, because_of(conf.settings("PBS_AUTH_METHOD")[-1]))

    def own_nodes(self) -> list[str]:
        is_node = self.host.pids("pbs_mom") or any(e.name == "pbs_mom" for e in self.expectations())
        name = self._conf.value("PBS_MOM_NODE_NAME") or short_name(self.host.name)
        return [name] if is_node else []

    def controllers(self) -> list[Door]:
        conf = self._conf
        servers = [
            conf.value("PBS_PRIMARY") or conf.value("PBS_SERVER") or conf.value("$pbsserver")
        ]
        port = port_in(conf.value("PBS_BATCH_SERVICE_PORT"), 15001)
        places = (each.partition(":") for each in (*servers, conf.value("PBS_SECONDARY")) if each)
        return [Door(self.CONTROLLER, name, name, port_in(own, port)) for name, _, own in places]

    def about_nodes(self, ask: Ask, nodes: Sequence[str]) -> list[Record]:
        return ask(Question("pbsnodes", [nodes[0] if len(nodes) == 1 else "-a"], PbsNodes))

    def about_job(self, ask: Ask, job: str) -> list[Record]:
        records = ask(Question("qstat -f", ["-f", job], Qstat))
        if not records and self._conf.value("PBS_SERVER"):  # to Torque, -x means XML
            return ask(Question("qstat -xf", ["-x", "-f", job], Qstat))
        return records

    def greeting(self, ask: Ask) -> list[Record]:
        return ask(Question("qstat -B", ["-B"], _Unread))

    def doors(self, ask: Ask, nodes: Sequence[Node]) -> Iterator[Door]:
        """Torque's. OpenPBS's server reaches its moms through pbs_comm, which they call."""
        for row in () if self._conf.value("PBS_SERVER") else nodes:
            yield Door(self.NODE_DAEMON, row.name, row.address or row.name, row.port or 15002)


SCHEDULER = Pbs
