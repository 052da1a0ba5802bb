from typing import Annotated

import typer

from diag._cli import options
from diag._cli.overwriting import check_not_in_use
from diag._cli.progress import counting_nodes
from diag._cli.reporting import Reporting
from diag._live.options import Backend, Follow
from diag._model.diagnosis import Confidence
from diag._model.errors import DiagError
from diag._report import Format


def fleet(
    nodes: Annotated[
        list[str],
        typer.Option("--nodes", "-w", metavar="NODESET", help="Nodes and @groups, as for clush."),
    ],
    name: Annotated[
        str | None,
        typer.Argument(metavar="[NAME]", help="The daemon on each node. With none, all of them."),
    ] = None,
    exclude: Annotated[
        list[str] | None,
        typer.Option("--exclude", "-x", metavar="NODESET", help="Leave these nodes out."),
    ] = None,
    controller: Annotated[
        str | None,
        typer.Option(metavar="HOST", help="Also diagnose the daemon's controller, on this host."),
    ] = None,
    no_ask: options.NoAskOption = False,
    duration: Annotated[
        float | None,
        typer.Option(
            "--duration",
            "-d",
            metavar="SECONDS",
            help="How long to trace.  [default: 8; with NAME, 10]",
        ),
    ] = None,
    backend: options.BackendOption = Backend.AUTO,
    follow: options.FollowOption = Follow.DAEMON,
    remote_command: options.RemoteCommandOption = "diag",
    push: options.PushOption = False,
    push_file: options.PushFileOption = None,
    sudo: options.SudoOption = False,
    user: options.UserOption = None,
    ssh_options: options.SshOptionsOption = None,
    fanout: options.FanoutOption = None,
    connect_timeout: options.ConnectTimeoutOption = None,
    timeout: options.TimeoutOption = None,
    format: options.FormatOption = Format.TEXT,
    output: options.OutputOption = None,
    redact: options.RedactOption = False,
    ignore: options.IgnoreOption = None,
    min_confidence: options.MinConfidenceOption = Confidence.POSSIBLE,
) -> None:
    """Check many nodes over SSH, or attach to one daemon on each, and fold equal answers.

    Exit status: 1 if any node has a problem, else 3 if any gave no answer or an inconclusive one.
    """
    from diag._check.host import Host
    from diag._check.inspection import Tracing
    from diag._check.other_nodes import Visit
    from diag._cli.visiting import report_visit
    from diag._fleet import Remote, controller_of, site
    from diag._fleet.answers import Filter
    from diag._fleet.pushing import Push

    reporting = Reporting(format, output, redact, ignore or (), min_confidence)
    if name == "":
        raise DiagError("The daemon's name is empty.", "Leave it out to check every daemon.")
    check_not_in_use(output, None, *Host().daemon_pids() if output else ())
    if duration is None:
        duration = options.DURATION if name else options.CHECK_DURATION
    ssh = site.ssh(
        duration,
        timeout=timeout,
        fanout=fanout,
        connect_timeout=connect_timeout,
        user=user,
        options=ssh_options,
    )
    chosen = site.chosen(nodes, exclude or [])
    heads = site.chosen([controller], []) if controller else []
    tracing, filter = Tracing(duration, backend, follow), Filter(reporting.ignore, min_confidence)
    remote = Remote(remote_command, sudo, Push(push_file or ()) if push or push_file else None)
    visit = Visit(tracing, ssh, remote, not no_ask, filter, counting_nodes)
    if name:
        visited = visit.daemons({name: chosen} | ({controller_of(name): heads} if heads else {}))
    else:
        visited = visit.nodes(sorted({*chosen, *heads}))
    report_visit(visited, reporting)
