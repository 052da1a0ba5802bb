"""What advice must fit: the values it may use, and the product, role and life of the daemon."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from posixpath import basename

from diag._daemons import Profile, daemon_of_service, family_of, may_be_a_users, profile_named
from diag._daemons.advice import Step, version_numbers
from diag._diagnose.products import home_of, product_of, version_of
from diag._diagnose.templates import usable
from diag._model.diagnosis import Subject
from diag._model.node_sets import short_name
from diag._model.snapshots import ConfigFile
from diag._rules.cause import Fault
from diag._rules.daemon_deaths import CHILD_RESTARTED, start_after
from diag._rules.logged import is_node
from diag._state.state import State
from diag._state.trackers.deaths import Deaths
from diag._state.trackers.facts import CHILD_DIED, Facts
from diag._state.trackers.listings import Listings
from diag._state.trackers.roll_call import RollCall
from diag._state.trackers.wait_chains import WaitChains


@dataclass(frozen=True)
class Situation:
    values: Mapping[str, object]  # only what is known, or true
    version: tuple[int, ...] = ()

    def allows(self, step: Step) -> bool:
        """Whether the step's conditions hold."""
        if self.version and step.since and self.version < version_numbers(step.since):
            return False
        if self.version and step.before and self.version >= version_numbers(step.before):
            return False
        return all(
            (name.removeprefix("!") in self.values) != name.startswith("!")
            for name in step.when.split()
        )


def situation_of(state: State, fault: Fault) -> Situation:
    """The fault's own values override those worked out here."""
    subject = fault.subject
    values = {**asdict(subject), **dict(_seen(state, fault)), **fault.values}
    return Situation(usable(values), version_of(state, subject.process))


def _seen(state: State, fault: Fault) -> Iterator[tuple[str, object]]:
    subject = fault.subject
    profile, family = profile_named(subject.process), family_of(subject.process)
    is_running = not _has_ended(state, subject)
    yield "live", state.capture is not None
    yield "running", is_running
    yield "pid", subject.pid if is_running else None
    yield "unit", _unit(state, subject, profile)
    if subject.host and is_node(state, short_name(subject.host)):
        yield "node", short_name(subject.host)
    yield "foreign", may_be_a_users(subject.process, subject.path)
    if subject.process == "kernel" or (family and not profile and subject.process == family.name):
        yield "process", None  # it is no program's name
    if family:
        yield "client", subject.process in family.clients
        yield "config", _config(state, profile or family, is_running)
        yield "home", home_of(state, fault, family)
        if product := product_of(state, fault, family):
            yield product, True


def _has_ended(state: State, subject: Subject) -> bool:
    """Whether the input shows the process to be gone, with nothing in its place."""
    deaths = state[Deaths]
    if subject.pid and deaths.has_ended(subject.pid):
        return True
    if (target := state.target_named(subject.process)) and not subject.pid:
        return deaths.has_ended(target.pid)
    if state.is_target(subject.pid):
        return False
    if _is_dead(state, subject):
        return True
    logged = (series[-1] for series in deaths.series.values())
    return any(
        death.life.pid == subject.pid
        if death.life.pid and subject.pid
        else death.name and death.name == subject.process and not start_after(state, death)
        for death in logged
    )


def _is_dead(state: State, subject: Subject) -> bool:
    return any(row.name == subject.process for row in state[RollCall].dead)


def _unit(state: State, subject: Subject, profile: Profile | None) -> str | None:
    """The service that /proc or the journal names; offline, failing that, the usual one."""
    if state.capture and not _is_dead(state, subject):
        target = state.target_named(subject.process)
        info = state[WaitChains].process(subject.pid or (target.pid if target else None))
        return info.unit if info else None
    for fact in state[Facts].ever(CHILD_DIED, CHILD_RESTARTED):
        name = fact["name"]
        if name and daemon_of_service(name) == subject.process:
            return name
    if profile is None:
        return None
    return profile.unit or next((a for a in profile.aliases if a.endswith(".service")), None)


def _config(state: State, profile: Profile, is_running: bool) -> str | None:
    """The main configuration file that the daemon read, or where none was seen the usual one."""
    if state.capture and is_running:
        paths = [file.path for file in state[Listings].rows(ConfigFile)]
        if state.checkup:  # these are the files of several daemons
            usual = {basename(path) for path in profile.config}
            paths = [path for path in paths if basename(path) in usual]
        return next(iter(paths), None)
    return next(iter(profile.config), None)
