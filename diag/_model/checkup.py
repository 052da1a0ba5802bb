"""What `diag check` adds to the records of a capture."""

import re
from dataclasses import dataclass
from typing import Literal

from diag._model.snapshots import Row

MUNGED = "munged"  # checked wherever it runs beside a scheduler, whose commands need it too
NOT_ASKED = "The scheduler was not asked, so a node that it has taken out of service may not show."

Reach = Literal["open", "silent", "refused", "no-answer", "no-route", "unresolved"]


def mention_of(job: str) -> str:
    """A regular expression for the ways in which logs name a job, with or without its server."""
    number = re.escape(re.sub(r"\.[A-Za-z].*", "", job))
    return rf"(?i:\bjob(?:id)?)[= ]{number}\b|[\[;(]{number}(?:[._]\w|(?<=\.\d)\))"


@dataclass(slots=True, eq=False, kw_only=True)
class Checkup(Row):
    """What the check is about. Its time is the present."""

    host: str  # where it runs
    nodes: str = ""  # a node set: this host's names as a node, or those that were asked about
    job: str | None = None
    is_of_others: bool = False  # it is the controller's side of a check on other nodes
    addresses: tuple[str, ...] = ()  # this host's


@dataclass(slots=True, eq=False, kw_only=True)
class DaemonRow(Row):
    """A daemon that runs on this host, or should."""

    name: str
    pid: int | None = None  # None if it is dead
    expected_by: str = ""  # the setting or the unit that says it should run, as a clause
    leads_to: str = ""  # the id of the cause that others report while it is dead
    failed: float | None = None  # when its logs show that it failed
    is_database: bool = False


@dataclass(slots=True, eq=False, kw_only=True)
class Contact(Row):
    """An attempt to reach a daemon. It is `silent` if it left a command without an answer."""

    daemon: str
    host: str
    state: Reach
    address: str | None = None
    port: int | None = None
    is_node: bool = False
    # What a check on that host has said, if there was one.
    addresses: tuple[str, ...] = ()
    runs: bool | None = None
