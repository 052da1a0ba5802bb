"""`attach` on many nodes: replies over SSH become answers, which are joined and folded."""

import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from diag._fleet.answers import Answer, Filter, answer_in
from diag._fleet.complaints import joined
from diag._fleet.folding import folded
from diag._fleet.ssh import Reply, Ssh
from diag._model.diagnosis import Diagnosis
from diag._model.errors import DiagError

_CONTROLLERS = {"slurmd": "slurmctld", "pbs_mom": "pbs_server", "condor_startd": "condor_collector"}


def controller_of(daemon: str) -> str:
    if daemon not in _CONTROLLERS:
        raise DiagError(
            f"diag does not know which daemon controls {daemon}.",
            f"--controller goes with {', '.join(_CONTROLLERS)}.",
        )
    return _CONTROLLERS[daemon]


@dataclass(frozen=True, kw_only=True)
class Question:
    """What each node is asked to run."""

    program: str = "diag"
    sudo: bool = False
    options: Sequence[str] = ()  # of `attach`
    filter: Filter

    def command(self, daemon: str) -> str:
        try:
            program = shlex.split(self.program)
        except ValueError as error:
            raise DiagError(f"Cannot read --remote-command: {error}.") from None
        if not program:
            raise DiagError("--remote-command is empty.", "Give the path of diag on the nodes.")
        sudo = ["sudo", "-n", "--"] if self.sudo else []
        options = ["--format=json", *self.options, *self.filter.options()]
        return shlex.join([*sudo, *program, "attach", *options, "--", daemon])


def ask(
    targets: Mapping[str, Sequence[str]], question: Question, ssh: Ssh, advance: Callable[[], None]
) -> list[Answer]:
    """`targets` gives each daemon's nodes; `advance` is called as each node is done."""
    answers = []
    daemons = {question.command(daemon): daemon for daemon in targets}

    def receive(reply: Reply) -> None:
        answers.append(answer_in(reply, daemons[reply.command]))
        advance()

    ssh.run({command: targets[daemon] for command, daemon in daemons.items()}, receive)
    return answers


def conclude(answers: Iterable[Answer], daemon: str, filter: Filter) -> Diagnosis:
    wanted, notes = joined([filter.applied(answer) for answer in answers], filter)
    diagnosis = folded(wanted, daemon)
    return replace(diagnosis, notes=(*notes, *diagnosis.notes))
