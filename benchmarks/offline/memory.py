"""Peak memory at one and at ten million lines.

python -m benchmarks.offline.memory

The recording is replayed through a pipe, each time with new pids and a later clock.
"""

import os
import threading

from benchmarks.offline.measure import analyze
from benchmarks.offline.record import capture

PID_STEP = 400_000
SECONDS_STEP = 10_000


def replay(descriptor: int, turns: int) -> None:
    with open(descriptor, "w") as pipe:
        for turn in range(turns):
            with capture().open() as recording:
                for line in recording:
                    pipe.write(_moved(line, turn))


def _moved(line: str, turn: int) -> str:
    pid, stamp, body = line.split(None, 2)
    if body.startswith(("clone(", "<... clone ")) and ") = " in body:
        call, _, outcome = body.rpartition(") = ")
        child, _, rest = outcome.partition(" ")
        body = f"{call}) = {_pid(child, turn)} {rest}" if child.isdigit() else body
    return f"{_pid(pid, turn)} {float(stamp) + turn * SECONDS_STEP:.6f} {body}"


def _pid(pid: str, turn: int) -> int:
    return (int(pid) + turn * PID_STEP) % 4_194_304


def main() -> None:
    capture()
    for millions in (1, 10):
        out, into = os.pipe()
        writer = threading.Thread(target=replay, args=(into, millions))
        writer.start()
        cost = analyze("-", stdin=out)
        writer.join()
        os.close(out)
        print(f"{millions:2} million lines: {cost.megabytes:.0f} MB, {cost.cpu:.1f} s of CPU")


if __name__ == "__main__":
    main()
