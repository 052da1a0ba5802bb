"""Tries whether a port takes connections, without the daemon behind it seeing one."""

import errno
import socket
import struct
import time
from collections.abc import Iterator, Sequence

from diag._check.scheduler import Door
from diag._live.proc.timeouts import Collector
from diag._model.checkup import Contact, Reach
from diag._model.source import Clock, Source

TIMEOUT = 3.3  # seconds; Linux takes 3 to give up on a host of its own network
_RESET_ON_CLOSE = struct.pack("ii", 1, 0)
_NO_ROUTE = (errno.EHOSTUNREACH, errno.ENETUNREACH, errno.EHOSTDOWN, errno.EPERM, errno.EACCES)
_Outcome = tuple[str, Reach, str]  # the address, and what happened there as a state and in words


def knock(doors: Sequence[Door], *, are_nodes: bool = False) -> list[Contact]:
    """What happens at each, all at once. A lookup that hangs is left behind."""
    source, give_up = Source("connect", clock=Clock.EPOCH, live=True), time.monotonic() + TIMEOUT
    attempts = [(door, Collector(_steps(door))) for door in doors]
    contacts = []
    for door, attempt in attempts:
        unresolved: _Outcome = (door.address, "unresolved", "its name was not resolved in time")
        address, state, words = [unresolved, *attempt.result(give_up - time.monotonic())][-1]
        place = f"{door.host} at {address}" if address != door.host else door.host
        contacts.append(
            Contact(
                source=source,
                line=0,
                time=time.time(),
                text=f"connect to {place}, port {door.port}: {words}",
                daemon=door.daemon,
                host=door.host,
                state=state,
                address=address,
                port=door.port,
                is_node=are_nodes,
            )
        )
    return contacts


def _steps(door: Door) -> Iterator[_Outcome]:
    """The outcome as it stands after each step."""
    try:
        found = socket.getaddrinfo(door.address, door.port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        yield door.address, "unresolved", f"{door.address}: {error.args[-1]}"
        return
    family, *_, place = min(found, key=lambda each: each[0] != socket.AF_INET)
    address = str(place[0])
    yield address, "no-answer", f"no answer in {TIMEOUT:.0f} s"
    try:
        with socket.socket(family) as attempt:
            # The handshake's last packet is held back and a reset sent in its place, so the
            # daemon accepts nothing, and logs no error.
            attempt.setsockopt(socket.IPPROTO_TCP, socket.TCP_DEFER_ACCEPT, 1)
            attempt.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET_ON_CLOSE)
            attempt.settimeout(TIMEOUT)
            attempt.connect(place)
    except ConnectionRefusedError as error:
        yield address, "refused", str(error.strerror)
    except OSError as error:
        if error.errno in _NO_ROUTE:
            yield address, "no-route", str(error.strerror)
    else:
        yield address, "open", "it is open"
