"""Runs commands on nodes with ClusterShell, and keeps a bounded reply from each."""

import resource
import shlex
import shutil
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum
from functools import partial
from os.path import expanduser
from pathlib import Path
from typing import Any, NamedTuple

from ClusterShell.Event import EventHandler
from ClusterShell.NodeSet import RESOLVER_NOGROUP, NodeSet
from ClusterShell.Task import task_self, task_terminate
from ClusterShell.Worker.Ssh import SshClient, WorkerSsh

from diag._model.diagnosis import NodeState
from diag._model.errors import DiagError
from diag._model.node_sets import fold

LARGEST_REPLY = 4 << 20
_DESCRIPTORS_PER_NODE, _OWN_DESCRIPTORS = 3, 32


class Cut(Enum):
    """Why a reply has no exit status: the state of its node, and the reason in words."""

    TIMED_OUT = NodeState.SLOW, "no answer within --timeout"
    TOO_LARGE = NodeState.GARBLED, f"sent more than {LARGEST_REPLY >> 20} MB"
    INTERRUPTED = NodeState.FAILED, "interrupted before it answered"


@dataclass
class Reply:
    node: str
    command: str = ""
    status: int | Cut = Cut.INTERRUPTED
    stdout: bytearray = field(default_factory=bytearray)
    stderr: bytearray = field(default_factory=bytearray)


class Request(NamedTuple):
    command: str
    input: Path | None = None


# What is done with a node's reply: it may ask that node for more, and is sent each reply.
Exchange = Generator[Request, Reply, None]


class _Replies(EventHandler):  # type: ignore[misc]
    """Gathers what the nodes say to one command, and hands each reply on when it is whole."""

    def __init__(self, request: Request, nodes: Sequence[str], receive: Callable[[Reply], None]):
        self.pending = {node: Reply(node, request.command) for node in nodes}
        self.input, self.receive = request.input, receive

    def finish(self, node: str, status: int | Cut) -> None:
        if reply := self.pending.pop(node, None):
            reply.status = status
            self.receive(reply)

    def ev_hup(self, worker: Any, node: str, rc: int) -> None:
        self.finish(node, rc)


class _Client(SshClient):  # type: ignore[misc]
    """Sends a file, bounds a reply, and tells of a time-out at once.

    That takes private methods, so pyproject.toml admits no later series than was tested.
    """

    def _build_cmd(self) -> tuple[list[str], object]:
        command, environment = super()._build_cmd()
        if file := self.worker.eh.input:  # the worker's own `write` copies it all for each block
            command = ["/bin/sh", "-c", 'exec "$@" <"$0"', str(file), *command]
        return command, environment

    def _handle_read(self, sname: str) -> None:
        replies = self.worker.eh
        reply = replies.pending[self.key]
        getattr(reply, sname).extend(self._read(sname))
        if len(reply.stdout) + len(reply.stderr) > LARGEST_REPLY:
            replies.finish(self.key, Cut.TOO_LARGE)
            self.abort()

    def _fire(self) -> None:
        self.worker.eh.finish(self.key, Cut.TIMED_OUT)
        super()._fire()


class _Worker(WorkerSsh):  # type: ignore[misc]
    SHELL_CLASS = _Client


@dataclass(frozen=True)
class Ssh:
    timeout: float  # for one node, from the start of its ssh
    settings: Mapping[str, Any]  # by the names that clush.conf and ClusterShell's tasks share

    def run(self, commands: Mapping[str, Sequence[str]], take: Callable[[Reply], Exchange]) -> None:
        """Hand `take` one reply for each command and node, also after Ctrl-C."""
        task = self._task()
        gatherers = []

        def send(request: Request, nodes: Sequence[str], receive: Callable[[Reply], None]) -> None:
            gatherers.append(replies := _Replies(request, nodes, receive))
            node_set = NodeSet(fold(nodes), resolver=RESOLVER_NOGROUP)
            worker = _Worker(node_set, replies, self.timeout, command=request.command, stderr=True)
            task.schedule(worker)
            worker.set_write_eof()

        def begin(reply: Reply) -> None:
            exchange = take(reply)
            if request := next(exchange, None):
                send(request, [reply.node], partial(go_on, exchange))

        def go_on(exchange: Exchange, reply: Reply) -> None:
            with suppress(StopIteration):
                send(exchange.send(reply), [reply.node], partial(go_on, exchange))

        for command, nodes in commands.items():
            send(Request(command), nodes, begin)
        try:
            task.resume()
        except KeyboardInterrupt:
            pass
        finally:
            for replies in gatherers:
                for node in list(replies.pending):
                    replies.finish(node, Cut.INTERRUPTED)
            task_terminate()

    def _task(self) -> Any:
        try:
            program, *_ = shlex.split("{ssh_path} {ssh_options}".format_map(self.settings))
        except ValueError as error:
            raise DiagError(f"Cannot read the options for ssh: {error}.") from None
        if not shutil.which(expanduser(program)):
            raise DiagError(f"{program} is not installed.", "Install the OpenSSH client.")
        task = task_self()
        for name, value in self.settings.items():
            task.set_info(name, value)
        task.set_info("fanout", min(self.settings["fanout"], _most_connections()))
        return task


def _most_connections() -> int:
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    return max(1, (hard - _OWN_DESCRIPTORS) // _DESCRIPTORS_PER_NODE)
