"""What tracing costs the target and everyone else. Run as root: python -m benchmarks.live_cost

Each figure comes from interleaved rounds. The cost of `diag watch` to
the host, in CPU and memory, is measured by watch_cost.py. Run scripts/build-probes and
scripts/build-standalone first.
"""

import argparse
import os
import random
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path

import psutil
from tabulate import tabulate

from benchmarks.release import RELEASE, checked_out
from diag._live.ebpf.probe import Probe
from diag._live.ebpf.source import ProbeSource
from diag._live.strace.tracer import tracer_of
from diag._model.calls import Call
from diag._model.events import CaptureInfo
from diag._readers import read_paths
from tests.lab.hosts import ENVIRONMENT, USER, Host, Lab
from tests.lab.slurm import STATE, Slurm
from tests.live.support import has_probes
from tests.support import DIAG, wait_for

HERE = Path(__file__).parent.resolve()
SETTLING = 1.5  # seconds for diag to finish its imports
PAUSE = 3  # seconds before the jobs come, whether or not a tracer needs them to start
WARM_UP, JOBS = 600, 1500  # few enough for the unsampled start of an attach to weigh in

Arm = Callable[[], AbstractContextManager[object]]
Tracer = Callable[[Host], AbstractContextManager[int | None]]  # gives diag's pid
Row = tuple[str, list[float]]


@contextmanager
def started(
    *command: object, ending: int = signal.SIGKILL, folder: Path | None = None
) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(
        list(map(str, command)), stdout=subprocess.DEVNULL, cwd=folder
    ) as process:
        try:
            yield process
        finally:
            process.send_signal(ending)


@contextmanager
def under_diag(pid: int, checkout: Path | None = None) -> Iterator[int]:
    command = *DIAG, "attach", pid, "--duration", 600
    with started(*command, ending=signal.SIGTERM, folder=checkout) as diag:
        wait_for(lambda: has_probes(diag.pid), "the probes")
        time.sleep(SETTLING)
        yield diag.pid


@contextmanager
def under_strace(pid: int) -> Iterator[None]:
    with started("strace", "-q", "-f", "-ttt", "-T", "-o", os.devnull, "-p", pid):
        wait_for(lambda: tracer_of(pid), "strace")
        yield


def count_only(pid: int, resources: ExitStack) -> Arm:
    source = ProbeSource(str(HERE / "count_only.c"), {"TARGET": pid})
    probe = Probe(source, {}, ("sys_enter", "sys_exit"), (), resources)

    @contextmanager
    def attached() -> Iterator[None]:
        probe.attach()
        yield
        probe.detach()

    return attached


def interleaved(
    arms: dict[str, Arm], cost: Callable[[], float], pairs: int
) -> Callable[[str, str], list[float]]:
    """Measures every arm once a round, in a random order. Gives the ratios of any two."""
    costs: dict[str, list[float]] = {name: [] for name in arms}
    for _ in range(pairs):
        for name in random.sample(list(arms), len(arms)):
            with arms[name]():
                costs[name].append(cost())
    return lambda one, other: [a / b for a, b in zip(costs[one], costs[other], strict=True)]


@contextmanager
def file_loop(folder: Path) -> Iterator[tuple[int, Callable[[], int]]]:
    """Its pid, and how many calls it has made."""
    counter = folder / "counter"
    counter.write_bytes(bytes(8))
    subprocess.run(["gcc", "-O2", "-o", folder / "loop", HERE / "file_loop.c"], check=True)
    with started(folder / "loop", counter) as loop:
        yield loop.pid, lambda: int.from_bytes(counter.read_bytes(), "little")


def loop_rows(folder: Path, options: argparse.Namespace) -> Iterator[Row]:
    with file_loop(folder) as (pid, calls), started("sleep", "inf") as idle, ExitStack() as stack:

        def clock() -> float:
            return sum(psutil.Process(pid).cpu_times()) if options.cpu_time else time.monotonic()

        def nanoseconds_a_call() -> float:
            began, before = clock(), calls()
            time.sleep(1)
            return 1e9 * (clock() - began) / (calls() - before)

        yield "Loop untraced, ns a call", [nanoseconds_a_call() for _ in range(5)]
        arms: dict[str, Arm] = {
            "untraced": nullcontext,
            "count-only": count_only(pid, stack),
            "diag": lambda: under_diag(pid),
            "strace": lambda: under_strace(pid),
            "count-only on another process": count_only(idle.pid, stack),
            "diag on another process": lambda: under_diag(idle.pid),
        }
        ratios = interleaved(arms, nanoseconds_a_call, options.pairs)
    yield "Loop: diag / count-only", ratios("diag", "count-only")
    for name in list(arms)[1:]:
        yield f"Loop: {name} / untraced", ratios(name, "untraced")


@contextmanager
def under_count_only(pid: int) -> Iterator[None]:
    with ExitStack() as resources, count_only(pid, resources)():
        yield


@contextmanager
def under_check(host: Host) -> Iterator[int]:
    with subprocess.Popen(
        host.command(*DIAG, "check", "--duration", 600), env=ENVIRONMENT, stdout=subprocess.DEVNULL
    ) as entering:
        (diag,) = wait_for(psutil.Process(entering.pid).children, "diag")
        try:
            wait_for(lambda: has_probes(diag.pid), "the probes")
            time.sleep(SETTLING)
            yield diag.pid
        finally:
            diag.terminate()


def cpu_of(pid: int | None) -> float:
    """The seconds that it and its helpers have used."""
    family = [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)] if pid else []
    return sum(sum(each.cpu_times()[:4]) for each in family)


def submit(controller: Host, jobs: int, loops: int) -> None:
    sbatch = "sbatch --quiet --output=/dev/null --wrap=true"
    controller.run("sh", "-c", f"seq {jobs} | xargs -P{loops} -I@ {sbatch}", user=USER)


def slurm_round(tracers: dict[str, Tracer], loops: int) -> Iterator[tuple[str, float, float]]:
    """Each tracer's name, the seconds that the jobs take under it, and its seconds of CPU.

    They share a cluster, as no two are equally quick. It holds only 10,000 jobs.
    """
    with Lab() as lab:
        controller = Slurm(lab).start().controller
        controller.run("mount", "-o", "remount,size=256m", STATE)  # room for all their scripts
        submit(controller, WARM_UP, loops)
        for name in random.sample(list(tracers), len(tracers)):
            due = time.monotonic() + PAUSE
            with tracers[name](controller) as diag:
                time.sleep(max(0, due - time.monotonic()))
                began, used = time.monotonic(), cpu_of(diag)
                submit(controller, JOBS, loops)
                yield name, time.monotonic() - began, cpu_of(diag) - used


def slurm_rows(_: Path, options: argparse.Namespace) -> Iterator[Row]:
    times: dict[str, list[float]] = defaultdict(list)
    shares: dict[str, list[float]] = defaultdict(list)
    with checked_out() as release:
        tracers: dict[str, Tracer] = {
            "untraced": lambda host: nullcontext(),
            "count-only": lambda host: under_count_only(host.pid("slurmctld")),
            "attach": lambda host: under_diag(host.pid("slurmctld")),
            "check": under_check,
            f"{RELEASE}'s attach": lambda host: under_diag(host.pid("slurmctld"), release),
        }
        for _round in range(options.pairs):
            for name, seconds, used in slurm_round(tracers, options.submitters):
                times[name].append(seconds)
                shares[name].append(100 * used / seconds)
    for name in list(tracers)[1:]:
        pairs = zip(times["untraced"], times[name], strict=True)
        yield f"slurmctld's loss under {name}, %", [100 * (1 - a / b) for a, b in pairs]
        if any(shares[name]):
            yield f"Share of a core that {name} takes meanwhile, %", shares[name]


def start_rows(folder: Path, options: argparse.Namespace) -> Iterator[Row]:
    def seconds_to_first_call(pid: int, diag: list[str], loader: str) -> float:
        began, saved = time.time(), folder / "saved"
        command = [*diag, "attach", str(pid), "--duration", "0.1", "--save", str(saved)]
        settings = {"DIAG_EBPF_LOADER": loader, "DIAG_UNPACK_DIR": str(unpacked)}
        subprocess.run(command, stdout=subprocess.DEVNULL, env=os.environ | settings, check=False)
        records = list(read_paths([saved]))
        used = next(each.loader for each in records if isinstance(each, CaptureInfo))
        if not (used or "").startswith(loader):
            sys.exit(f"The probe was not {loader}. Run scripts/build-probes.")
        return (next(each.time for each in records if isinstance(each, Call)) or 0) - began

    unpacked, standalone = (
        folder / "unpacked",
        [str(HERE.parent / f"dist/diag-{os.uname().machine}")],
    )
    ways = {
        "the standalone file's first run": (standalone, "precompiled"),
        "the standalone file": (standalone, "precompiled"),
        "precompiled": (DIAG, "precompiled"),
        "bcc": (DIAG, "bcc"),
    }
    times: dict[str, list[float]] = {name: [] for name in ways}
    with file_loop(folder) as (pid, _):
        for _ in range(options.pairs):
            shutil.rmtree(unpacked, ignore_errors=True)
            for name, (diag, loader) in ways.items():
                times[name].append(seconds_to_first_call(pid, diag, loader))
    for name, seconds in times.items():
        yield f"Start to first captured call: {name}, s", seconds


def table_of(rows: Iterable[Row]) -> str:
    """Each row's median and quartiles, and its mean with the 95% interval of that."""
    table = []
    for name, values in rows:
        low, median, high = statistics.quantiles(values, method="inclusive")
        margin = 2 * statistics.stdev(values) / len(values) ** 0.5
        mean = f"{statistics.mean(values):.2f} +- {margin:.2f}"
        table.append((name, f"{median:.2f}", f"{low:.2f} to {high:.2f}", mean))
    return tabulate(table, ("Measure", "Median", "Quartiles", "Mean"), disable_numparse=True)


PARTS = {"loop": loop_rows, "slurm": slurm_rows, "start": start_rows}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS)
    parser.add_argument("--pairs", type=int, default=15)
    parser.add_argument("--submitters", type=int, default=2, help="two keep two cores busy")
    parser.add_argument(
        "--cpu-time", action="store_true", help="time the loop by its CPU use, on a busy machine"
    )
    options, rows = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as folder:
        for part in [options.only] if options.only else PARTS:
            rows += PARTS[part](Path(folder), options)
    print(table_of(rows))


if __name__ == "__main__":
    main()
