"""diag on many nodes: replies over SSH become answers, which are compared and folded."""

import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from diag._daemons import profiles
from diag._fleet.answers import Answer, Filter, answer_in
from diag._fleet.folding import folded
from diag._fleet.ssh import Reply, Ssh
from diag._model.diagnosis import Diagnosis
from diag._model.discovery import from_schedulers
from diag._model.errors import DiagError


def controller_of(daemon: str) -> str:
    controllers = {each.name: each.controller for each in profiles() if each.controller}
    if daemon not in controllers:
        raise DiagError(
            f"diag does not know which daemon controls {daemon}.",
            f"--controller goes with {', '.join(controllers)}.",
        )
    return controllers[daemon]


def diag_command(
    program: str, command: Sequence[str], options: Sequence[str], *, sudo: bool
) -> list[str]:
    """The words that each node is asked to run, up to the daemon's name."""
    try:
        words = shlex.split(program)
    except ValueError as error:
        raise DiagError(f"Cannot read --remote-command: {error}.") from None
    if not words:
        raise DiagError("--remote-command is empty.", "Give the path of diag on the nodes.")
    prefix = ["sudo", "-n", "--"] if sudo else []
    return [*prefix, *words, *command, "--format=json", *options, "--"]


def ask(
    targets: Mapping[str, Sequence[str]], command: list[str], ssh: Ssh, advance: Callable[[], None]
) -> list[Answer]:
    """An answer from each of the nodes in `targets`, by daemon, of which `check` takes none.

    Each calls `advance` once.
    """
    answers = []
    daemons = {shlex.join([*command, daemon] if daemon else command): daemon for daemon in targets}

    def receive(reply: Reply) -> None:
        answers.append(answer_in(reply, daemons[reply.command]))
        advance()

    ssh.run({line: targets[daemon] for line, daemon in daemons.items()}, receive)
    return answers


def conclude(
    answers: Iterable[Answer], daemon: str, filter: Filter, standards: Sequence[Answer] = ()
) -> Diagnosis:
    """The nodes are also compared with the `standards`, which get no row."""
    wanted, notes = [*standards, *map(filter.applied, answers)], []
    for comparison in from_schedulers("fleet", "COMPARISON"):
        wanted, remarks = comparison(wanted, filter)
        notes += remarks
    diagnosis = folded(wanted[len(standards) :], daemon)
    return replace(diagnosis, notes=(*notes, *diagnosis.notes))
