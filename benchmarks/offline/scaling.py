"""Whether time is linear in each kind of input.

python -m benchmarks.offline.scaling
"""

import tempfile
import textwrap
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from statistics import median

from tabulate import tabulate

from benchmarks.offline.measure import analyze
from benchmarks.offline.record import capture

SIZES = 25_000, 100_000


def log(size: int) -> Iterator[str]:
    for n in range(size):
        stamp = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(1_700_000_000 + n))
        if n % 10:
            yield f"[{stamp}.120] sched: Allocate JobId={n} NodeList=cn{n % 500} #CPUs=4"
        else:
            yield f"[{stamp}.120] error: Nodes cn{n % 500} not responding"


def paste(size: int) -> Iterator[str]:
    with capture().open() as recording:
        for line in islice(recording, size):
            yield from (f"> {piece}" for piece in textwrap.wrap(line, 70, break_on_hyphens=False))


def open_descriptors(size: int) -> Iterator[str]:
    for fd in range(3, size + 3):
        yield f'700 {1_700_000_000 + fd / 1e3:.6f} openat(AT_FDCWD, "/srv/{fd}", O_RDONLY) = {fd}'


def listed_descriptors(size: int) -> Iterator[str]:
    for fd in range(3, size + 3):
        peer = f"10.0.{fd % 250}.7:{1024 + fd % 60000}"
        yield f"server 700 root {fd}u IPv4 {fd + 9000} 0t0 TCP 10.0.0.1:6817->{peer} (ESTABLISHED)"


def short_lived_processes(size: int) -> Iterator[str]:
    for pid in range(1000, size + 1000):
        at = f"{1_700_000_000 + pid / 1e2:.6f}"
        yield f"700 {at} clone(child_stack=NULL, flags=SIGCHLD) = {pid}"
        yield f'{pid} {at} openat(AT_FDCWD, "/srv/job.{pid}", O_RDONLY) = 3'
        yield f"{pid} {at} exit_group(0) = ?"
        yield f"{pid} {at} +++ exited with 0 +++"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "input")
        path.write_text("\n".join(islice(paste(50), 50)))
        start_up = median(analyze(path).cpu for _ in range(9))
        rows = []
        for kind in (log, paste, open_descriptors, listed_descriptors, short_lived_processes):
            costs = []
            for size in SIZES:
                with path.open("w") as file:
                    file.writelines(f"{line}\n" for line in kind(size))
                costs.append(analyze(path))
            each = [1e6 * (cost.cpu - start_up) / n for cost, n in zip(costs, SIZES, strict=True)]
            rows.append((kind.__name__.replace("_", " "), *each, costs[-1].megabytes))
    print(tabulate(rows, ("", *(f"µs each at {n:,}" for n in SIZES), "peak MB"), floatfmt=".0f"))


if __name__ == "__main__":
    main()
