"""diag on many nodes: replies over SSH become answers, which are compared and folded."""

import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from diag._daemons import profiles
from diag._fleet.answers import Answer, Filter, answer_in
from diag._fleet.folding import folded
from diag._fleet.pushing import Push
from diag._fleet.ssh import Exchange, Reply, Ssh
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


@dataclass(frozen=True)
class Remote:
    """How diag is started on the nodes."""

    program: str = "diag"
    sudo: bool = False
    push: Push | None = None

    def __post_init__(self) -> None:
        try:
            words = shlex.split(self.program)
        except ValueError as error:
            raise DiagError(f"Cannot read --remote-command: {error}.") from None
        if not words:
            raise DiagError("--remote-command is empty.", "Give the path of diag on the nodes.")

    @property
    def prefix(self) -> list[str]:
        return ["sudo", "-n", "--"] if self.sudo else []

    def command(self, arguments: Sequence[str]) -> str:
        return shlex.join([*self.prefix, *shlex.split(self.program), *arguments])


def ask(
    targets: Mapping[str, Sequence[str]],
    arguments: Sequence[str],
    remote: Remote,
    ssh: Ssh,
    advance: Callable[[], None],
) -> list[Answer]:
    """An answer from each node. `targets` has them by daemon, which is "" for `check`.

    `advance` is called once for each answer.
    """
    answers = []
    whole = {daemon: [*arguments, "--", *filter(None, [daemon])] for daemon in targets}
    daemons = {remote.command(words): daemon for daemon, words in whole.items()}

    def take(reply: Reply) -> Exchange:
        daemon = daemons[reply.command]
        answer = answer_in(reply, daemon)
        if remote.push and answer.lacks_diag:
            answer = answer_in((yield from remote.push.run(remote.prefix, whole[daemon])), daemon)
        answers.append(answer)
        advance()

    ssh.run({line: targets[daemon] for line, daemon in daemons.items()}, take)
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
