"""What `diag watch --save-dir` itself uses. Run as root: python -m benchmarks.watch_cost

One watch is on a loop of file calls and one on an idle slurmctld. Each figure counts diag's helper
processes too, and is the median of half-minute stretches, with its quartiles.
"""

import argparse
import signal
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from benchmarks.live_cost import file_loop, started, table_of
from tests.lab.hosts import Lab
from tests.lab.slurm import Slurm
from tests.live.support import has_probes
from tests.support import DIAG, wait_for

STRETCH = 30  # seconds: one window


class Meter:
    def __init__(self, pid: int) -> None:
        self._process = psutil.Process(pid)
        self.shares: list[float] = []
        self.megabytes: list[float] = []  # the peak of each stretch
        self._peak = 0.0
        self._began, self._used = time.monotonic(), self._usage()[0]

    def _usage(self) -> tuple[float, float]:
        seconds = megabytes = 0.0
        for process in (self._process, *self._process.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                seconds += sum(process.cpu_times()[:4])  # with the children that have ended
                megabytes += process.memory_info().rss / 1e6
        return seconds, megabytes

    def sample(self) -> None:
        now, (used, megabytes) = time.monotonic(), self._usage()
        self._peak = max(self._peak, megabytes)
        if now - self._began >= STRETCH:
            self.shares.append(100 * (used - self._used) / (now - self._began))
            self.megabytes.append(self._peak)
            self._began, self._used, self._peak = now, used, 0.0


@contextmanager
def watched(pid: int, folder: Path) -> Iterator[int]:
    options = ("--backend", "ebpf", "--save-dir", folder)
    with started(*DIAG, "watch", pid, *options, ending=signal.SIGTERM) as diag:
        wait_for(lambda: has_probes(diag.pid), "the probes")
        yield diag.pid


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=10)
    stretches = parser.parse_args().minutes * 60 // STRETCH
    with tempfile.TemporaryDirectory() as scratch, Lab() as lab:
        folder, slurmctld = Path(scratch), Slurm(lab).start().controller.pid("slurmctld")
        with (
            watched(slurmctld, folder) as on_idle,
            file_loop(folder) as (loop, _),
            watched(loop, folder) as on_loop,
        ):
            time.sleep(10)  # past the imports and the first, unsampled budget
            idle, busy = Meter(on_idle), Meter(on_loop)
            while len(busy.shares) < stretches:
                time.sleep(1)
                idle.sample()
                busy.sample()
    rows = {
        "CPU on the loop, % of a core": busy.shares,
        "CPU on an idle slurmctld, % of a core": idle.shares,
        "Memory on the loop, MB": busy.megabytes,
        "Memory on an idle slurmctld, MB": idle.megabytes,
    }
    print(table_of(rows.items()))
    print("Memory on the loop by stretch, MB:", *(f"{each:.0f}" for each in busy.megabytes))


if __name__ == "__main__":
    main()
