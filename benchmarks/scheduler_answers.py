"""Time and memory from a large cluster's answers to the text report of `diag check`.

Scripts stand in for the schedulers' commands, and print generated answers whatever they are asked.
Nothing is traced, so it needs no root.
"""

import argparse
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from diag._check import views
from diag._check.asking import Asker
from diag._check.joining import joined
from diag._check.roll_call import RollCall
from diag._diagnose import diagnose
from diag._fleet.answers import Answer, Filter
from diag._model.diagnosis import Diagnosis, NodeState, Verdict
from diag._model.discovery import from_schedulers
from diag._model.node_sets import fold
from diag._report import Format, render

SINCE = "2026-01-05T10:00:00"
PBS_NODE = """\
{0}
     Mom = {0}.example.org
     Port = 15002
     pbs_version = 23.06.06
     ntype = PBS
     state = {1}
     pcpus = 128
     jobs = {2}
{3}     resv_enable = True
     sharing = default_shared

"""


def write_answers(folder: Path, nodes: list[str], jobs: int) -> None:
    """One node in ten is out of service, half of those each for a reason of its own."""
    chance, groups = random.Random(1), {}
    for node in nodes:
        luck = chance.random()
        if luck < 0.05:
            row = f"NHC: check_fs_free: {chance.randrange(10**6)} kB root {SINCE} drained"
        elif luck < 0.1:
            row = f"Not responding slurm {SINCE} down*"
        else:
            row = f"none Unknown Unknown {chance.choice(['idle', 'mixed', 'completing'])}"
        groups.setdefault(row, []).append(node)
    busy = [node for row, some in groups.items() if "completing" in row for node in some]
    resources = "".join(f"     resources_available.r{n} = {n}\n" for n in range(16))
    held = ", ".join(f"{n}.head/{n}" for n in range(jobs // len(nodes)))
    states = ("job-busy",) * 9 + ("state-unknown,down",)
    answers = {
        "sinfo": [
            "REASON USER TIMESTAMP STATE NODELIST\n",
            *(f"{row} {fold(some)}\n" for row, some in groups.items()),
        ],
        "squeue": (
            f"{n} batch - alice COMPLETING 0:10 {SINCE} 1 {chance.choice(busy)}\n"
            for n in range(jobs)
        ),
        "pbsnodes": (PBS_NODE.format(n, chance.choice(states), held, resources) for n in nodes),
        "condor_status": (
            f"slot1@{n}.example.org LINUX X86_64 Unclaimed Idle 0.000 512000 0+00:10:00\n"
            for n in nodes
        ),
    }
    for name, lines in answers.items():
        (folder / f"{name}.txt").write_text("".join(lines))
        (folder / name).write_text('#!/bin/sh\nexec cat "$0.txt"\n')
        (folder / name).chmod(0o755)


def measure(name: str, command: str, nodes: list[str]) -> None:
    began, roll = time.monotonic(), RollCall()
    (kind,) = (each for each in from_schedulers("check", "SCHEDULER") if name == each.NAME)
    scheduler = kind(roll.host)
    ask = Asker(scheduler)
    if command == "check":
        records = [*roll.opening("", is_of_others=False), *scheduler.about_nodes(ask, ())]
        diagnosis = diagnose(records)
    else:
        records = roll.opening(fold(nodes), is_of_others=True)
        records += views.about_nodes(scheduler, ask, nodes)
        clear = Diagnosis(verdict=Verdict.CLEAR)
        answers = [Answer(node, "", NodeState.CLEAR, diagnosis=clear) for node in nodes]
        diagnosis = joined(answers, records, "", Filter())
        assert sum(group.count for group in diagnosis.nodes if group.scheduler_state) == len(nodes)
    render(diagnosis, Format.TEXT)
    assert not ask.has_failed
    assert name == "htcondor" or diagnosis.findings
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{name:9} {command:6} {time.monotonic() - began:4.1f} s  {megabytes:3.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=10_000)
    parser.add_argument("--jobs", type=int, default=200_000)
    parser.add_argument("--only", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    nodes = [f"cn{n:05}" for n in range(arguments.nodes)]
    if arguments.only:
        measure(*arguments.only, nodes)
        return
    with tempfile.TemporaryDirectory() as folder:
        write_answers(Path(folder), nodes, arguments.jobs)
        environment = os.environ | {"PATH": f"{folder}:{os.environ['PATH']}"}
        for name in ("slurm", "pbs", "htcondor"):
            for command in ("check", "fleet"):  # each in a process of its own, for its memory
                only = [sys.executable, *sys.argv, "--only", name, command]
                subprocess.run(only, env=environment, check=True)


if __name__ == "__main__":
    main()
