"""CPU time of this checkout against an earlier commit's, run by turns with the same Python.

python -m benchmarks.offline.against_release [--only WORD] [--rounds N] [--commit COMMIT]
"""

import argparse
import sys
from pathlib import Path
from statistics import median

from tabulate import tabulate

from benchmarks.offline.logs import log
from benchmarks.offline.measure import ROOT, python
from benchmarks.offline.record import capture
from benchmarks.release import RELEASE, checked_out


def paste(folder: Path) -> Path:
    with (ROOT / "captures/collector-self-forward/input/trace.strace").open() as trace:
        (folder / "paste").write_text("".join(trace.readlines()[:50]))
    return folder / "paste"


def varied(folder: Path) -> Path:
    """The trace, with its number in each line's first string, so that those calls never repeat."""
    with capture().open() as trace, (folder / "varied").open("w") as copy:
        copy.writelines(line.replace('"', f'"{n}', 1) for n, line in enumerate(trace))
    return folder / "varied"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", metavar="WORD", help="in the names of the rows")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--commit", default=RELEASE)
    options, rows = parser.parse_args(), []
    with checked_out(options.commit) as old:
        saving = "--redact", "--save", old / "saved"
        # Each with its input, the options that only this checkout gets, and the rounds' factor.
        cases = {
            "A plain log of 200 MB": (lambda: log(200), (), 1),
            "A mixed log of 200 MB": (lambda: log(200, is_mixed=True), (), 1),
            "A million lines of strace": (capture, (), 1),
            "The same strace with varied strings": (lambda: varied(old), (), 1),
            "--redact --save on 10 MB, against a plain analyze": (lambda: log(10), saving, 1),
            "A 50-line paste": (lambda: paste(old), (), 5),
        }
        for name, (make, more, factor) in cases.items():
            if options.only not in name:
                continue
            command = "-m", "diag", "analyze", make()
            pairs = [
                (python(*command, checkout=old), python(*command, *more))
                for _ in range(options.rounds * factor)
            ]
            ratios = [now.cpu / then.cpu for then, now in pairs]
            seconds = (median(each.cpu for each in side) for side in zip(*pairs, strict=True))
            spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
            rows.append((name, *seconds, median(ratios), spread, round(pairs[0][1].megabytes)))
            print(name, file=sys.stderr)
    print(tabulate(rows, ("", "then, s", "now, s", "ratio", "range", "MB"), floatfmt=".2f"))


if __name__ == "__main__":
    main()
