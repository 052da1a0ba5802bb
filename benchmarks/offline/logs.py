"""Writes long logs of a busy slurmctld that end in a full disk, once, into benchmarks/data/."""

import random
import time
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from benchmarks.offline.record import DATA

BEGAN = 1_793_491_200
FULL = "error: Error writing file /var/spool/slurmctld/job_state.new, No space left on device"
NODES = 2000


def log(megabytes: int, *, is_mixed: bool = False) -> Path:
    """In a plain one every job runs well on one node. See `messages` for a mixed one."""
    path = DATA / f"{'mixed' if is_mixed else 'plain'}-{megabytes}" / "slurmctld.log"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.with_suffix(".part").open("w") as file:
            file.writelines(lines(megabytes * 10**6, is_mixed=is_mixed))
        path.with_suffix(".part").rename(path)
    return path


def lines(size: int, *, is_mixed: bool) -> Iterator[str]:
    """A job a second, until there are that many bytes."""
    chance = random.Random(1)
    for second in count():
        stamp = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(BEGAN + second))
        said = messages(100_000 + second, chance, is_mixed) if size > 0 else [FULL] * 6
        yield (text := "".join(f"[{stamp}.{100 + n}] {each}\n" for n, each in enumerate(said)))
        if size <= 0:
            return
        size -= len(text)


def messages(job: int, chance: random.Random, is_mixed: bool) -> Iterator[str]:
    """In a mixed log a tenth of the jobs fail, a tenth have several nodes, and some log errors."""
    draw, first, old = chance.randrange, chance.randrange(1, NODES), job - 50
    node = nodes = f"cn{first:04}"
    if is_mixed and not draw(10):
        nodes = f"cn[{first:04}-{first + draw(1, 8):04}]"
    yield f"_slurm_rpc_submit_batch_job: JobId={job} InitPrio={draw(10**9)} usec={draw(2000)}"
    if is_mixed and draw(2):
        yield f"sched/backfill: _start_job: Started JobId={job} in batch on {nodes}"
    else:
        yield f"sched: Allocate JobId={job} NodeList={nodes} #CPUs={2 ** draw(6)} Partition=batch"
    yield f"_job_complete: JobId={old} WEXITSTATUS {draw(1, 3) if is_mixed and not draw(10) else 0}"
    yield f"_job_complete: JobId={old} done"
    if not draw(7):
        yield f"_slurm_rpc_kill_job: REQUEST_KILL_JOB JobId={job - 9} uid {1000 + draw(400)}"
    if is_mixed and not draw(50):
        yield f"error: _slurm_rpc_complete_job_allocation: JobId={old} Job already finished"
    if not draw(500):
        yield from (f"error: Nodes {node} not responding", f"Node {node} now responding")
