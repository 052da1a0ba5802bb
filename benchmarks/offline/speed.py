"""CPU time of a whole diagnosis of a million lines, against one regular expression a line.

python -m benchmarks.offline.speed [ROUNDS]
"""

import sys
from statistics import median

from tabulate import tabulate

from benchmarks.offline.measure import analyze, python
from benchmarks.offline.record import HERE, capture

READ_ONLY = "import sys, diag._readers as r\nfor _ in r.read_paths(sys.argv[1:]): pass"


def main(rounds: int = 5) -> None:
    path = capture()
    runs = [
        {
            "the loop": python(HERE / "baseline.py", path),
            "reading alone": python("-c", READ_ONLY, path),
            "diag analyze": analyze(path),
        }
        for _ in range(rounds)
    ]
    rows = []
    for name in runs[0]:
        ratios = [run[name].cpu / run["the loop"].cpu for run in runs]
        seconds, peak = median(run[name].cpu for run in runs), runs[0][name].megabytes
        rows.append(
            (name, seconds, median(ratios), f"{min(ratios):.2f} to {max(ratios):.2f}", peak)
        )
    print(tabulate(rows, ("", "CPU s", "ratio", "spread", "peak MB"), floatfmt=".2f"))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
