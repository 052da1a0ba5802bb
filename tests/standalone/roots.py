"""A root with only glibc and busybox, in which the standalone file meets a faulty program."""

import json
import re
import shutil
from typing import NamedTuple

from tests.victims.harness import FOLDER

VICTIM = FOLDER / "log_closed_in_lookup.c"
CALLERS = ["drop_descriptor", "reconnect", "look_up_user", "main"]
PROLOGUE = """\
#!/bin/busybox sh
/bin/busybox --install -s /bin
export PATH=/bin
mount -t proc proc /proc
mount -t sysfs sys /sys
step() {
    name=$1
    shift
    "$@" >/tmp/said 2>&1
    printf '\\n==== %s %s\\n' "$name" $?
    cat /tmp/said
}
attach() {
    /victim sick >/tmp/ready &
    until [ -s /tmp/ready ]; do sleep 0.1; done
    /diag attach $! --duration 2 --backend "$1" --format json --output /tmp/report >/dev/null
    status=$?
    kill $!
    cat /tmp/report
    rm /tmp/ready /tmp/report
    return $status
}
cd /tmp
"""
DIAGNOSING = """\
step doctor /diag doctor
step ebpf attach ebpf
step strace attach strace
"""


class Step(NamedTuple):
    status: int
    output: str


def furnish(root, standalone, script):
    """Add all but glibc, busybox and the victim. /init runs the script."""
    for folder in ("dev", "etc", "proc", "root", "sys", "tmp"):
        (root / folder).mkdir(exist_ok=True)
    (root / "etc/passwd").write_text("root:x:0:0::/root:/bin/sh\n")
    shutil.copy(standalone, root / "diag")
    (root / "init").write_text(PROLOGUE + script)
    (root / "init").chmod(0o755)


def steps_in(output):
    _, *parts = re.split(r"^==== (\w+) (\d+)\n", output.replace("\r", ""), flags=re.MULTILINE)
    triples = zip(*[iter(parts)] * 3, strict=True)
    return {name: Step(int(status), said) for name, status, said in triples}


def assert_doctor_passed(step, buffer="ring"):
    rows = [line.split()[:2] for line in step.output.splitlines() if line]
    assert (step.status, rows) == (0, [[part, "ok"] for part in ("eBPF", "strace", "stacks")]), step
    assert f"precompiled, {buffer} buffer" in step.output


def assert_diagnosed(step, backend):
    assert step.status == 1, step.output
    report, _ = json.JSONDecoder().raw_decode(step.output, step.output.index("{"))
    (finding,) = report["findings"]
    assert (finding["id"], report["capture"]["backend"]) == ("fd-reuse-after-close", backend)
    if backend == "ebpf":
        functions = [frame["function"] for frame in finding["evidence"][0]["stack"]]
        assert [name for name in functions if name in CALLERS] == CALLERS, functions
        assert report["capture"]["loader"] == "precompiled"
