import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from diag._cli.capturing import DURATION, BackendOption, DurationOption, FollowOption
from diag._cli.reporting import (
    FormatOption,
    IgnoreOption,
    MinConfidenceOption,
    OutputOption,
    RedactOption,
    Reporting,
)
from diag._live.options import Backend, Follow
from diag._model.diagnosis import Confidence
from diag._model.errors import DiagError
from diag._report import Format

EXAMPLES = """
    diag fleet -w 'cn[001-500]' slurmd
    diag fleet -w @compute --controller ctl1 slurmd   # with its complaints
    diag fleet -w @all --sudo --remote-command /shared/diag.pyz pbs_mom
"""
TIME_TO_START = 50  # beyond the capture: logging in, loading the probe, writing the report
LONGEST_WAIT = 86_400


def fleet(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The daemon on each node.")],
    nodes: Annotated[
        list[str],
        typer.Option("--nodes", "-w", metavar="NODESET", help="Nodes and @groups, as for clush."),
    ],
    exclude: Annotated[
        list[str] | None,
        typer.Option("--exclude", "-x", metavar="NODESET", help="Leave these nodes out."),
    ] = None,
    controller: Annotated[
        str | None,
        typer.Option(metavar="HOST", help="Also diagnose the daemon's controller, on this host."),
    ] = None,
    duration: DurationOption = DURATION,
    backend: BackendOption = Backend.AUTO,
    follow: FollowOption = Follow.DAEMON,
    remote_command: Annotated[
        str, typer.Option(metavar="COMMAND", help="How diag is started on the nodes.")
    ] = "diag",
    sudo: Annotated[bool, typer.Option("--sudo", help="Start it through `sudo -n`.")] = False,
    user: Annotated[
        str | None, typer.Option("--user", "-l", metavar="USER", help="Log in as this user.")
    ] = None,
    ssh_options: Annotated[
        str | None, typer.Option(metavar="OPTIONS", help="For ssh, such as '-p 2222'.")
    ] = None,
    fanout: Annotated[
        int | None,
        typer.Option("--fanout", "-f", min=1, metavar="N", help="Nodes at once.  [default: 64]"),
    ] = None,
    connect_timeout: Annotated[
        int | None,
        typer.Option(
            min=1, max=LONGEST_WAIT, metavar="SECONDS", help="To reach sshd.  [default: 10]"
        ),
    ] = None,
    timeout: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=LONGEST_WAIT,
            metavar="SECONDS",
            help=f"For a node's answer.  [default: duration + {TIME_TO_START}]",
        ),
    ] = None,
    format: FormatOption = Format.TEXT,
    output: OutputOption = None,
    redact: RedactOption = False,
    ignore: IgnoreOption = None,
    min_confidence: MinConfidenceOption = Confidence.POSSIBLE,
) -> None:
    """Attach to a daemon on many nodes over SSH, and fold equal answers.

    Exit status: 1 if any node has a problem, else 3 if any gave no answer or an inconclusive one.
    """
    from diag import _fleet
    from diag._fleet import site
    from diag._fleet.answers import Filter

    reporting = Reporting(
        format=format,
        output=output,
        redact=redact,
        ignore=ignore or (),
        min_confidence=min_confidence,
    )
    patience = timeout or duration + TIME_TO_START
    if not 0 < duration < patience <= LONGEST_WAIT:
        raise DiagError(
            "No node could answer in time.",
            "--duration must be above 0 and below --timeout, which is a day at most.",
        )
    targets = {name: site.chosen(nodes, exclude or [])}
    if controller:
        targets[_fleet.controller_of(name)] = site.chosen([controller], [])
    question = _fleet.Question(
        program=remote_command,
        sudo=sudo,
        options=(
            f"--duration={duration}",
            f"--backend={backend.value}",
            f"--follow={follow.value}",
        ),
        filter=Filter(reporting.ignore, min_confidence),
    )
    ssh = site.ssh(
        patience, fanout=fanout, connect_timeout=connect_timeout, user=user, options=ssh_options
    )
    with _progress(sum(map(len, targets.values()))) as advance:
        answers = _fleet.ask(targets, question, ssh, advance)
    for answer in answers if redact else ():
        reporting.redactor.learn_host(answer.node)
    reporting.deliver(_fleet.conclude(answers, name, question.filter))


@contextmanager
def _progress(nodes: int) -> Iterator[Callable[[], None]]:
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    columns = (progress.BarColumn(), progress.MofNCompleteColumn(), "nodes")
    with progress.Progress(
        *columns,
        progress.TimeElapsedColumn(),
        console=console,
        transient=True,
        disable=not sys.stderr.isatty(),
    ) as bar:
        task = bar.add_task("", total=nodes)
        yield lambda: bar.advance(task)
