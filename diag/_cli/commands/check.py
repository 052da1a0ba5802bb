from typing import Annotated

import typer

from diag._cli import options
from diag._cli.capturing import report_check, warn
from diag._cli.overwriting import check_not_in_use
from diag._cli.progress import counting_nodes
from diag._cli.reporting import Reporting
from diag._live.options import Backend, Follow
from diag._model.diagnosis import Confidence
from diag._report import Format


def check(
    node: Annotated[
        list[str] | None,
        typer.Option(metavar="NODESET", help="Ask about these nodes, and check them over SSH."),
    ] = None,
    job: Annotated[
        str | None, typer.Option(metavar="ID", help="The same for a job and its nodes.")
    ] = None,
    no_ask: options.NoAskOption = False,
    duration: options.DurationOption = options.CHECK_DURATION,
    backend: options.BackendOption = Backend.AUTO,
    follow: options.FollowOption = Follow.DAEMON,
    save: options.SaveOption = None,
    format: options.FormatOption = Format.TEXT,
    output: options.OutputOption = None,
    redact: options.RedactOption = False,
    ignore: options.IgnoreOption = None,
    min_confidence: options.MinConfidenceOption = Confidence.POSSIBLE,
    remote_command: options.RemoteCommandOption = "diag",
    push: options.PushOption = False,
    push_file: options.PushFileOption = None,
    sudo: options.SudoOption = False,
    user: options.UserOption = None,
    ssh_options: options.SshOptionsOption = None,
    fanout: options.FanoutOption = None,
    connect_timeout: options.ConnectTimeoutOption = None,
    timeout: options.TimeoutOption = None,
) -> None:
    """Find this host's scheduler daemons, running or dead, and say what is wrong."""
    from diag._check.inspection import Tracing
    from diag._check.this_host import HostCheck, check_question, is_of_this_host

    reporting = Reporting(format, output, redact, ignore or (), min_confidence)
    check_question(node or [], job)
    tracing = Tracing(duration, backend, follow, warn)
    if is_of_this_host(node or [], job, ask=not no_ask):
        here = HostCheck(tracing, ask=not no_ask, job=job)
        check_not_in_use(output, save, *(row.pid for row in here.roll.daemons if row.pid))
        report_check(here, reporting, save)

    from diag._check.host import Host
    from diag._check.other_nodes import Visit
    from diag._cli.visiting import report_visit
    from diag._fleet import Remote, site
    from diag._fleet.answers import Filter
    from diag._fleet.pushing import Push
    from diag._saved import saving

    check_not_in_use(output, save, *Host().daemon_pids() if output or save else ())
    saving((), save)  # which refuses a bad path before the work is done
    ssh = site.ssh(
        duration,
        timeout=timeout,
        fanout=fanout,
        connect_timeout=connect_timeout,
        user=user,
        options=ssh_options,
    )
    filter = Filter(reporting.ignore, min_confidence)
    remote = Remote(remote_command, sudo, Push(push_file or ()) if push or push_file else None)
    visit = Visit(tracing, ssh, remote, not no_ask, filter, counting_nodes)
    report_visit(
        visit.job(job) if job else visit.nodes(site.chosen(node or [], [])), reporting, save
    )
