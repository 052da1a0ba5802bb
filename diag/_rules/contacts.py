"""What the attempts of `diag check` to reach daemons show."""

from collections import defaultdict

from diag._daemons.advice import Step
from diag._model.checkup import Contact
from diag._model.diagnosis import Subject
from diag._model.node_sets import expand, fold, short_name, short_names_in
from diag._rules.cause import CONFIRMED, LIKELY, Fault, Quote
from diag._state.state import State
from diag._state.trackers.listings import Listings
from diag._state.trackers.roll_call import RollCall

MOST_QUOTED = 3
_LOG_IN = "Log in there and run `diag check`, which says why it is not running."
_FIREWALL = "Let the controller reach port {port} through the firewall on {host}, and any between."
_TROUBLES = {
    "refused": ("refuses the connection, so {daemon} does not listen there", [_LOG_IN]),
    "other-port": (
        "refuses the connection, though {daemon} runs there: it listens on another port, or a "
        "firewall rejects this one",
        ["Make the port agree with the one that `ss -ltnp` shows there.", _FIREWALL],
    ),
    "filtered": (
        "gets no connection, though the host is up at that address: the port is filtered",
        [_FIREWALL],
    ),
    "wrong-address": (
        "is the wrong address: that host has {addresses}",
        ["Correct its address in the scheduler's configuration, or in /etc/hosts or DNS."],
    ),
    "no-answer": (
        "gets no answer: the port is filtered, the host is down, or the address is wrong",
        ["See whether {host} is up and has that address. If so, open port {port} in its firewall."],
    ),
    "no-route": (
        "has no route: the host is down or rejects the connection, or the address is wrong",
        ["See whether {host} is up and has that address. If so, check the route and the firewall."],
    ),
}


def contacts(state: State, *states: str) -> list[Contact]:
    return [row for row in state[Listings].rows(Contact) if row.state in states]


def failed_contacts(state: State) -> dict[Contact, Fault]:
    """The fault that each shows. The nodes that fail in one way share one."""
    groups = defaultdict(list)
    for row in contacts(state, "refused", "no-answer", "no-route"):
        groups[_trouble(row), "" if row.is_node else row.port].append(row)
    faults = [(_fault(state, trouble, rows), rows) for (trouble, _), rows in groups.items()]
    return {row: fault for fault, rows in faults for row in rows}


def covering(state: State, fault: Fault, tried: dict[Contact, Fault]) -> Fault | None:
    """The one of the failed contacts that says more exactly what this fault says."""
    named = short_names_in(fault.subject)
    if state.checkup and state.checkup.is_of_others:  # only the nodes in question were tried
        named = named.intersection(map(short_name, expand(state.checkup.nodes))) or named
    rows = [row for row in tried if row.is_node or fault.values.get("port") in (None, row.port)]
    by_name = {short_name(row.host): row for row in rows} | {row.address: row for row in rows}
    if named:
        row = by_name[min(named)] if named <= by_name.keys() else None
    else:  # a node does not say which controller it cannot reach
        row = next((row for row in rows if not row.is_node and not fault.subject.path), None)
    return tried[row] if row else None


def _trouble(row: Contact) -> str:
    if not row.addresses:
        return row.state
    if row.address not in row.addresses and not (row.address or "").startswith("127."):
        return "wrong-address"
    if row.state == "refused":
        return "other-port" if row.runs else "refused"
    return "filtered"


def _fault(state: State, trouble: str, rows: list[Contact]) -> Fault:
    first, hosts = rows[0], fold(row.host for row in rows)
    words, fix = _TROUBLES[trouble]
    what = words.format(daemon=first.daemon, addresses=", ".join(first.addresses[:3]))
    endpoint = f"{first.address}:{first.port}"
    # A daemon that is dead here explains this by its name, and no other fault of this host does.
    is_dead_here = not first.is_node and any(r.name == first.daemon for r in state[RollCall].dead)
    steps: list[str | Step] = [*fix]
    return Fault(
        key_suffix=trouble if first.is_node else f"port:{first.port}",
        summary=f"{first.daemon} on {hosts} cannot be reached. {endpoint}"
        f"{f' ({first.host})' if rows[1:] else ''} {what}.",
        confidence=LIKELY if trouble == "no-answer" else CONFIRMED,
        evidence=[Quote(row) for row in rows[:MOST_QUOTED]],
        subject=Subject()
        if is_dead_here
        else Subject(endpoint=endpoint, host=first.host, hosts=hosts),
        confirm=["nc -vz -w 3 {target} {port}"],
        fix=steps,
        values={"port": first.port, "target": first.address},
        peers=set() if first.is_node else {first.daemon},
    )
