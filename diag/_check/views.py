"""What the scheduler says of some nodes, and whether their daemons can be reached."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache

from diag._check.asking import Asker
from diag._check.knocking import knock
from diag._check.scheduler import Scheduler
from diag._model.events import Remark
from diag._model.node_sets import expand, fold, short_name
from diag._model.records import Record
from diag._model.snapshots import Job, Node
from diag._model.source import Source
from diag._rules.nodes import is_asleep, is_unheard

MOST_KNOCKS = 128
UNLISTED = "unlisted"  # the state of a node that the scheduler's answer leaves out


def about_this_host(scheduler: Scheduler, ask: Asker) -> Iterator[Record]:
    """This node; on a controller, all of them."""
    own, records = scheduler.own_nodes(), []
    if scheduler.host.pids(scheduler.CONTROLLER):
        yield from (records := list(scheduler.about_nodes(ask, ())))
        yield from contacts(scheduler, ask, list(filter(is_unheard, nodes_in(records))))
    elif own:
        yield from (records := list(about_nodes(scheduler, ask, own)))
    else:
        yield from _narrowed(scheduler.greeting(ask), ())
    listed = {
        short_name(n)
        for row in nodes_in(records)
        if row.state != UNLISTED
        for n in expand(row.name)
    }
    if not ask.has_failed and (missing := [n for n in own if short_name(n) not in listed]):
        yield Remark(f"The scheduler does not list {fold(missing)} as a node.", is_doubt=True)
    yield from scheduler.about_daemons(ask)


def about_nodes(scheduler: Scheduler, ask: Asker, nodes: Sequence[str]) -> Iterator[Record]:
    """Rows for these nodes alone, under these names."""
    records = list(_narrowed(scheduler.about_nodes(ask, nodes), nodes))
    yield from records
    missing = set(nodes).difference(*(expand(row.name) for row in nodes_in(records)))
    is_whole = not any(isinstance(each, Source) and (each.cut or each.unread) for each in records)
    if missing and is_whole and not ask.has_failed:
        source, names = Source("check", live=True), fold(missing)
        text = f"the scheduler does not list {names}"
        yield Node(
            source=source,
            line=0,
            text=text,
            scheduler=scheduler.NAME,
            name=names,
            states=(UNLISTED,),
        )


def contacts(scheduler: Scheduler, ask: Asker, rows: Sequence[Node]) -> Iterator[Record]:
    """An attempt at each node's daemon, first at those that the controller has lost."""
    awake = (row for row in rows if row.state != UNLISTED and not is_asleep(row))
    ordered = sorted(awake, key=lambda row: not is_unheard(row))
    single = {
        name: replace(row, name=name) for row in ordered for name in expand(row.name)[:MOST_KNOCKS]
    }
    if chosen := list(single.values())[:MOST_KNOCKS]:
        yield from knock(list(scheduler.doors(ask, chosen)), are_nodes=True)


def nodes_in(records: Iterable[Record]) -> list[Node]:
    return [record for record in records if isinstance(record, Node)]


def _narrowed(records: Iterable[Record], nodes: Sequence[str]) -> Iterator[Record]:
    spelling = {short_name(name): name for name in nodes}

    @cache
    def wanted(names: str) -> str:
        return fold(filter(None, (spelling.get(short_name(name)) for name in expand(names))))

    for record in records:
        if isinstance(record, Node):
            yield from [replace(record, name=names)] if (names := wanted(record.name)) else ()
        elif isinstance(record, Job):
            if names := wanted(record.nodes or ""):
                yield record if names == record.nodes else replace(record, nodes=names)
        else:
            yield record
