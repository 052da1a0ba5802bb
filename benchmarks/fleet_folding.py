"""Time from 10,000 nodes' replies to the report: parsing, joining, folding and rendering.

The replies are copies of two real ones, from a healthy and a sick process that this script traces,
so it needs root or strace. One node in 50 is an outlier, at a random place.
"""

import argparse
import json
import random
import statistics
import subprocess
import sys
import time

from diag._fleet import conclude
from diag._fleet.answers import Filter, answer_in
from diag._fleet.ssh import Cut, Reply
from diag._report import Format, render

TARGET_SECONDS = 5
NAMES = {
    "cn00001": lambda n: f"cn{n:05}",
    "r001n01": lambda n: f"r{n // 40:03}n{n % 40:02}",
    "x00c0s0n0": lambda n: f"x{n // 256:02}c{n // 32 % 8}s{n // 4 % 8}n{n % 4}",
}
HEALTHY = "import asyncio, ssl; asyncio.run(asyncio.sleep(1))"
SICK = "import os\nfd = os.open('/dev/null', 0)\ntry:\n while 1: os.dup(fd)\nexcept OSError: pass"


def real_report(program: str) -> dict:
    command = ["prlimit", "--nofile=64", sys.executable, "-c", program]
    diag = [sys.executable, "-m", "diag", "run", "--format=json", "--follow=all", "--"]
    return json.loads(subprocess.run([*diag, *command], stdout=subprocess.PIPE).stdout)


def reply_of(node: str, report: dict, digest: str = "a" * 64) -> Reply:
    file = {"path": "/etc/slurm/slurm.conf", "digest": digest, "newer_than_loaded": False}
    text = json.dumps(report | {"configuration": [file]}, indent=2)
    return Reply(node, status=int(report["verdict"] == "problem"), stdout=bytearray(text.encode()))


def replies_of(nodes: list[str], usual: dict, sick: dict) -> list[Reply]:
    refused = "ssh: connect to host {} port 22: No route to host"
    outliers = [
        lambda node: reply_of(node, sick),
        lambda node: reply_of(node, usual, digest="b" * 64),
        lambda node: Reply(node, status=Cut.TIMED_OUT),
        lambda node: Reply(node, status=255, stderr=bytearray(refused.format(node).encode())),
    ]
    chance = random.Random(1)
    return [
        chance.choice(outliers)(node) if chance.random() < 0.02 else reply_of(node, usual)
        for node in chance.sample(nodes, len(nodes))
    ]


def seconds_to_fold(replies: list[Reply]) -> float:
    start = time.process_time()
    diagnosis = conclude([answer_in(reply, "slurmd") for reply in replies], "slurmd", Filter())
    render(diagnosis, Format.TEXT)
    seconds = time.process_time() - start
    assert sum(group.count for group in diagnosis.nodes) == len(replies)
    assert len(diagnosis.nodes) <= 5, diagnosis.nodes
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=10_000)
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()

    healthy, sick = real_report(HEALTHY), real_report(SICK)
    assert (healthy["verdict"], sick["verdict"]) == ("clear", "problem")
    slowest = 0.0
    for example, name in NAMES.items():
        for most, usual in (("healthy", healthy), ("sick", sick)):
            replies = replies_of([name(n) for n in range(arguments.nodes)], usual, sick)
            megabytes = sum(len(reply.stdout) for reply in replies) / 1e6
            times = [seconds_to_fold(replies) for _ in range(arguments.runs)]
            slowest = max(slowest, statistics.median(times))
            print(
                f"names like {example:9}  mostly {most:7}  {megabytes:3.0f} MB  "
                f"{statistics.median(times):.2f} s of CPU ({min(times):.2f} to {max(times):.2f})"
            )
    sys.exit(slowest >= TARGET_SECONDS)


if __name__ == "__main__":
    main()
