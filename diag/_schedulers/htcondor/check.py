"""Which of HTCondor's daemons should run on a host, and what `diag check` asks them."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from diag._check.scheduler import Ask, Door, Expectation, Question, Scheduler, port_in
from diag._model.node_sets import short_name
from diag._model.records import Record
from diag._model.snapshots import Job
from diag._readers.in_force import InForce
from diag._schedulers.htcondor.readers.better_analyze import BetterAnalyze
from diag._schedulers.htcondor.readers.condor_q import CondorQ
from diag._schedulers.htcondor.readers.condor_status import CondorStatus

MASTER, SHARED_PORT, SCHEDD = "condor_master", "condor_shared_port", "condor_schedd"
MOST_NAMED = 200  # machines in one constraint
_ROLES = {
    "personal": ("collector", "negotiator", "schedd", "startd"),
    "minicondor": ("collector", "negotiator", "schedd", "startd"),
    "centralmanager": ("collector", "negotiator"),
    "submit": ("schedd",),
    "execute": ("startd",),
}
_OWN_NAME = re.compile(r"\$\((?:(?:FULL_)?HOSTNAME|IP_ADDRESS)\)", re.IGNORECASE)
_PLACE = re.compile(r"([\w.-]+)(?::(\d+))?(?:\?.*)?")


class HTCondor(Scheduler):
    NAME = "htcondor"
    CONTROLLER, NODE_DAEMON, JOB_DAEMON = "condor_collector", "condor_startd", SCHEDD
    DAEMONS = (MASTER, CONTROLLER, "condor_negotiator", SCHEDD, NODE_DAEMON, SHARED_PORT)
    FOLDERS = ("/usr/bin",)
    NOT_FOUND = "(?!)"  # its commands print an empty table

    @cached_property
    def _conf(self) -> InForce:
        return self.host.settings(next(filter(self.host.pids, self.DAEMONS), MASTER))

    @cached_property
    def _listed(self) -> dict[str, str]:
        """The daemons that the master is to start, each with the clause that says so."""
        listed: dict[str, str] = {}
        for row in self._conf.rows:
            words = re.findall(r"\w+", row.value.lower())
            if row.name.upper() == "DAEMON_LIST":
                listed = listed if "daemon_list" in words else {}
                why = f"DAEMON_LIST in {row.source.name} names it"
            elif row.name.lower().split() == ["use", "role"]:
                roles = row.value.lower().replace("_", "")
                words = [name for role, names in _ROLES.items() if role in roles for name in names]
                why = f"{row.source.name} has the role {row.value}"
            else:
                continue
            listed = {f"condor_{word}": why for word in ("master", *words)} | listed
        return listed

    def expectations(self) -> Iterator[Expectation]:
        host, listed = self.host, self._listed
        if not host.pids(MASTER):
            yield from self.enabled(MASTER, "condor")
            # A daemon can be run by itself.
            if listed and (host.logs(MASTER) or not any(map(host.pids, self.DAEMONS))):
                yield Expectation(MASTER, listed[MASTER])
            return
        if (self._conf.value("USE_SHARED_PORT") or "true").lower() == "true":
            listed = {SHARED_PORT: "the daemons share a port", **listed}
        # diag does not work out the conditions around a line; a log shows that they held.
        for name in (name for name in self.DAEMONS if name in listed and host.logs(name)):
            yield Expectation(name, listed[name])

    def own_nodes(self) -> list[str]:
        is_node = self.host.pids(self.NODE_DAEMON)
        return [self._conf.value("NETWORK_HOSTNAME") or self.host.name] if is_node else []

    def controllers(self) -> list[Door]:
        conf = self._conf
        places = _OWN_NAME.sub(
            self.host.name, conf.value("COLLECTOR_HOST") or conf.value("CONDOR_HOST") or ""
        )
        usual = port_in(conf.value("COLLECTOR_PORT"), 9618)
        found = filter(None, map(_PLACE.fullmatch, places.replace(",", " ").split()))
        return [Door(self.CONTROLLER, at[1], at[1], port_in(at[2], usual)) for at in found]

    def about_nodes(self, ask: Ask, nodes: Sequence[str]) -> list[Record]:
        """A machine that is down is simply absent, so there is no list of all that are."""
        names = "|".join(
            re.sub(r"[^\w-]", "", short_name(name)) for name in nodes or [self.host.name]
        )
        constraint = 'SlotType =!= "Dynamic"'
        if len(nodes) <= MOST_NAMED:
            constraint += f' && regexp("^({names})([.]|$)", Machine, "i")'
        return ask(Question("condor_status", ["-wide", "-constraint", constraint], CondorStatus))

    def about_job(self, ask: Ask, job: str) -> Iterator[Record]:
        records = ask(Question("condor_q", ["-nobatch", "-wide", job], CondorQ, SCHEDD))
        jobs = [row for row in records if isinstance(row, Job)]
        yield from records
        if any(row.state == "held" for row in jobs):
            yield from ask(Question("condor_q -hold", ["-hold", "-wide", job], CondorQ, SCHEDD))
        if any(row.state == "running" for row in jobs):
            arguments = ["-run", "-nobatch", "-wide", job]
            yield from ask(Question("condor_q -run", arguments, CondorQ, SCHEDD))
        for id in [row.id for row in jobs if row.state == "waiting"][:1]:
            arguments = ["-better-analyze", id]
            yield from ask(Question("condor_q -better-analyze", arguments, BetterAnalyze, SCHEDD))

    def greeting(self, ask: Ask) -> list[Record]:
        return self.about_nodes(ask, ())

    def about_daemons(self, ask: Ask) -> list[Record]:
        totals = Question("condor_q -totals", ["-totals"], CondorQ, SCHEDD)
        return ask(totals) if self.host.pids(SCHEDD) else []


SCHEDULER = HTCondor
