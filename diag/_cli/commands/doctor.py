import typer

from diag._model.errors import CANNOT_WORK
from diag._report.output import write_out
from diag._report.printable import printable


def doctor() -> None:
    """Say what works on this host, and how to mend what does not.

    Exits 0 if a live back end works, and 2 if neither does. `analyze` always works.
    """
    from diag._live.checks import check_ebpf, check_stacks, check_strace

    checks = {"eBPF": check_ebpf(), "strace": check_strace(), "stacks": check_stacks()}
    for name, check in checks.items():
        lines = [f"{name:<8}{'ok' if check.works else 'no':<4}{check.detail}", *check.remedies]
        write_out(f"\n{'':12}".join(map(printable, lines)) + "\n")
    if not (checks["eBPF"].works or checks["strace"].works):
        write_out("\nNeither back end works, so only `diag analyze` does.\n")
        raise typer.Exit(CANNOT_WORK)
