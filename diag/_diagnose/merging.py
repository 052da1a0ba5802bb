"""Makes one finding of one fault, however many logs, hosts, paths or ports it shows on."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import fields, replace

from diag._diagnose.ranking import Suspect
from diag._model.diagnosis import Subject
from diag._model.node_sets import fold, hosts_in, short_name, short_names_in
from diag._model.phrases import series
from diag._rules.cause import Fault, Quote
from diag._rules.logged import host_of, host_ties
from diag._state.state import State

MOST_EVIDENCE = 8
MOST_EXAMPLES = 2  # of the other instances of a fault
MOST_PER_CAUSE = 12  # findings; the last stands for all the rest


def placed(faults: list[Fault]) -> list[Fault]:
    """One cause's faults, where those that are unplaced have the key of the first that is not."""
    key = next((fault.key_suffix for fault in faults if not fault.is_unplaced), None)
    return [replace(f, key_suffix=key) if f.is_unplaced and key is not None else f for f in faults]


def merged(state: State, suspects: list[Suspect], ignore: Collection[str]) -> list[Suspect]:
    """One suspect a fault. An instance whose own key is ignored is kept apart, to be left out."""
    ranked = sorted(suspects, key=lambda s: (s.fault.urgency, -s.fault.confidence.level))
    instances = [_of_one_key(group) for group in _groups(ranked, lambda each: each.key)]
    shared = _groups(
        instances, lambda s: s if s.key in ignore else (s.shared_key or s.key, s.is_over)
    )
    faults = [_of_many_keys(group, group[0].fault.shared_key) for group in shared]
    by_cause = _groups(faults, lambda s: s if s.keys.intersection(ignore) else s.cause.id)
    kept = (each for group in by_cause for each in _few(group))
    return [Suspect(each.cause, _with_loggers(state, each.fault)) for each in kept]


def _groups(suspects: list[Suspect], key: Callable[[Suspect], object]) -> Iterable[list[Suspect]]:
    groups = defaultdict(list)
    for suspect in suspects:
        groups[key(suspect)].append(suspect)
    return groups.values()


def _few(suspects: list[Suspect]) -> Iterator[Suspect]:
    yield from suspects[: MOST_PER_CAUSE - 1]
    for rest in _groups(suspects[MOST_PER_CAUSE - 1 :], lambda each: each.is_over):
        yield _of_many_keys(rest, "others")


def _of_one_key(sightings: list[Suspect]) -> Suspect:
    """The first sighting speaks. Those that stand add what other inputs show."""
    first = sightings[0]
    others = [each for each in sightings[1:] if first.is_over or not each.is_over]
    evidence, subject = list(first.fault.evidence), first.fault.subject
    for other in others:
        cited = {quote.record.source for quote in evidence}
        news = [quote for quote in other.fault.evidence if quote.record.source not in cited]
        evidence += news[:2] if len(evidence) + len(news[:2]) <= MOST_EVIDENCE else []
        subject = _completed(subject, other.fault.subject)
    return _joined(first, others, evidence, subject)


def _of_many_keys(instances: list[Suspect], key_suffix: str) -> Suspect:
    """The first instance speaks, under a key for them all, and names the others."""
    first, *others = instances
    if not others:
        return first
    examples = [quote for each in others[:MOST_EXAMPLES] for quote in each.fault.evidence[:1]]
    whole = _joined(first, others, [*first.fault.evidence, *examples], first.fault.subject)
    if names := _differences([each.fault.subject for each in instances]):
        whole.fault.summary += f" The same holds for {series(names, most=3)}."
    if not first.is_over:  # the shared key is for those that stand
        whole.fault.key_suffix = key_suffix
    return whole


def _differences(subjects: list[Subject]) -> list[str]:
    """What sets the others apart from the first, besides their hosts."""
    for field in ("path", "endpoint", "process"):
        own, *others = (getattr(subject, field) for subject in subjects)
        if names := [name for name in others if name not in (None, own)]:
            return names
    return []


def _completed(subject: Subject, other: Subject) -> Subject:
    unknown = (field.name for field in fields(Subject) if getattr(subject, field.name) is None)
    return replace(subject, **{name: getattr(other, name) for name in unknown})


def _joined(
    first: Suspect, others: list[Suspect], evidence: list[Quote], subject: Subject
) -> Suspect:
    faults, summary = [each.fault for each in (first, *others)], first.fault.summary
    # A log names a host that a trace knows by its address, so the two are not counted together.
    alike = [each for each in faults if bool(each.facts) == bool(first.fault.facts)]
    hosts = {host for each in alike for host in hosts_in(each.subject)}
    if len(hosts) > max(1, len(hosts_in(first.fault.subject))):
        subject = replace(subject, hosts=fold(hosts))
        summary += f" In all it affects {len(hosts):,} hosts: {subject.hosts}."
    fault = replace(
        first.fault,
        summary=summary,
        evidence=evidence,
        subject=subject,
        facts=[fact for each in faults for fact in each.facts],
        is_of_jobs=all(each.is_of_jobs for each in faults),
        is_lasting=any(each.is_lasting for each in faults),
        values={name: value for each in reversed(faults) for name, value in each.values.items()},
        ties=first.fault.ties.union(*(each.ties for each in others)),
        leads_to=tuple(effect for each in faults for effect in each.leads_to),
        peers=set().union(*(each.peers for each in faults)),
    )
    return Suspect(first.cause, fault)


def _with_loggers(state: State, fault: Fault) -> Fault:
    """The fault, with the hosts that log it if there are several and it does not name them."""
    one_a_log = {fact.log: fact for fact in fault.facts}.values()
    hosts = {short_name(host) for fact in one_a_log if (host := host_of(state, fact))}
    subject, named = fault.subject, short_names_in(fault.subject)
    if len(hosts) < 2 or hosts <= named:
        return fault
    if named <= hosts:
        subject = replace(subject, host=subject.host or min(hosts), hosts=fold(hosts))
    summary = f"{fault.summary} It is logged on {len(hosts):,} hosts: {fold(hosts)}."
    return replace(fault, summary=summary, subject=subject, ties=fault.ties | host_ties(hosts))
