"""The options that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

from diag._cli.reporting import cause_ids
from diag._live.options import Backend, Follow
from diag._model.diagnosis import Confidence
from diag._model.source import DAY
from diag._report import Format

DURATION, CHECK_DURATION = 10.0, 8.0  # seconds

BackendOption = Annotated[
    Backend,
    typer.Option("--backend", help="How to trace. auto is eBPF, or strace where that fails."),
]
FollowOption = Annotated[
    Follow,
    typer.Option("--follow", help="daemon leaves a child once it runs another program, as a job."),
]
DurationOption = Annotated[
    float, typer.Option("--duration", "-d", metavar="SECONDS", help="How long to trace.")
]
NoAskOption = Annotated[
    bool, typer.Option("--no-ask", help="Run none of the scheduler's commands.")
]
RemoteCommandOption = Annotated[
    str,
    typer.Option("--remote-command", metavar="COMMAND", help="How diag is started on the nodes."),
]
PushOption = Annotated[
    bool, typer.Option("--push", help="Bring the standalone file to nodes that lack diag.")
]
PushFileOption = Annotated[
    list[Path] | None,
    typer.Option("--push-file", metavar="FILE", help="Push this one; once for each architecture."),
]
SudoOption = Annotated[bool, typer.Option("--sudo", help="Start it there through `sudo -n`.")]
UserOption = Annotated[
    str | None, typer.Option("--user", "-l", metavar="USER", help="Log in as this user.")
]
SshOptionsOption = Annotated[
    str | None, typer.Option("--ssh-options", metavar="OPTIONS", help="For ssh, such as '-p 2222'.")
]
FanoutOption = Annotated[
    int | None,
    typer.Option("--fanout", "-f", min=1, metavar="N", help="Nodes at once.  [default: 64]"),
]
ConnectTimeoutOption = Annotated[
    int | None,
    typer.Option(
        "--connect-timeout", min=1, max=DAY, metavar="SECONDS", help="To reach sshd.  [default: 10]"
    ),
]
TimeoutOption = Annotated[
    int | None,
    typer.Option(
        "--timeout",
        min=1,
        max=DAY,
        metavar="SECONDS",
        help="For a node's answer.  [default: duration + 50]",
    ),
]
SaveOption = Annotated[
    Path | None,
    typer.Option("--save", metavar="FILE", readable=False, help="Keep the capture for `analyze`."),
]
FormatOption = Annotated[
    Format,
    typer.Option("--format", metavar="FORMAT", help=f"One of {', '.join(Format)}."),
]
OutputOption = Annotated[
    Path | None,
    typer.Option("--output", "-o", metavar="FILE", readable=False, help="Write the report here."),
]
RedactOption = Annotated[
    bool, typer.Option("--redact", help="Replace hosts, addresses and users with stand-ins.")
]
IgnoreOption = Annotated[
    list[str] | None,
    typer.Option(
        "--ignore",
        metavar="ID",
        autocompletion=cause_ids,
        help="Leave out a known fault and its symptoms, by id or key. May be repeated.",
    ),
]
MinConfidenceOption = Annotated[
    Confidence,
    typer.Option(
        "--min-confidence",
        metavar="LEVEL",
        help=f"Leave out findings below this: {', '.join(Confidence)}.",
    ),
]
