"""Which daemons `diag check` expects and finds, on lab hosts with only a configuration.

Copies of `sleep` stand in for the daemons, and scripts for the commands.
"""

import json
import time

import pytest

from tests.lab.checking import assert_clear, chain, daemons, report_of, roots
from tests.lab.hosts import USER, Lab
from tests.lab.scenarios import mount_failing
from tests.support import DIAG

pytestmark = pytest.mark.lab

SLURM_CONF, CONDOR_CONFIG = "/etc/slurm/slurm.conf", "/etc/condor/condor_config"
A_NODE = "SlurmctldHost=ctl1\nAuthType=auth/none\nNodeName=cn[01-04]\n"
PBS_CONF = "PBS_SERVER=head\nPBS_START_SERVER=0\nPBS_START_COMM=0\nPBS_START_MOM=1\n"
PBS_NODE = "cn01\n     Mom = cn01\n     state = {}\n     comment = {}\n"


@pytest.fixture
def host():
    with Lab() as lab:
        host = lab.host("cn01", "127.0.1.1")
        lab.publish_names()
        yield host


def stand_in(host, name, user=None):
    host.run("install", "-D", "/usr/bin/sleep", f"/opt/daemons/{name}")
    host.start(f"/opt/daemons/{name}", "600", user=user)
    host.pid(name)


def glance(host, *arguments, **options):
    return report_of(host, "check", *arguments, seconds=0.2, **options)


def enable(host, *units):
    host.make_folders("root", "/run/systemd/system")
    for unit in units:
        host.write(f"/etc/systemd/system/multi-user.target.wants/{unit}.service", "")


def kernel_says(host, *entries):
    """Each entry is a level, an age in seconds and a message."""
    now = time.monotonic()
    lines = (
        f"{level},{n},{int((now - age) * 1e6)},-;{text}\n"
        for n, (level, age, text) in enumerate(entries)
    )
    host.write("/tmp/kmsg", "".join(lines))
    host.run("mount", "--bind", "/tmp/kmsg", "/dev/kmsg")


def test_a_host_with_no_scheduler_says_so(host):
    stand_in(host, "munged")
    stand_in(host, "condor_master", user=USER)  # a user's own
    run = host.run(*DIAG, "check", check=False)
    assert (run.returncode, run.stdout) == (2, "")
    assert "no scheduler on cn01" in run.stderr


@pytest.mark.parametrize(
    ("files", "units", "dead"),
    [
        ({SLURM_CONF: A_NODE}, ["slurmd", "slurmctld", "slurmdbd"], "slurmd"),
        ({SLURM_CONF: "SlurmctldHost=ctl1\n"}, [], "munged"),
        ({SLURM_CONF: "SlurmctldHost=ctl1\nAuthType=auth/slurm\n"}, [], "sackd"),
        ({SLURM_CONF: "SlurmctldHost=ctl1\nNodeName=cn01 State=FUTURE\n"}, [], "munged"),
        (
            {SLURM_CONF: "ControlMachine=a\nNodeName=n[1-2] NodeHostname=b,cn01\n"},
            [],
            "slurmd munged",
        ),
        (
            {
                SLURM_CONF: "SlurmctldHost=ctl1\nSlurmctldHost=cn01(127.0.1.1)\nAuthType=auth/none\n"
                "AccountingStorageType=accounting_storage/slurmdbd\n",
                "/etc/slurm/slurmdbd.conf": "DbdHost=localhost\nStorageType=accounting_storage/mysql\n",
            },
            [],
            "slurmctld slurmdbd mariadbd",
        ),
        ({SLURM_CONF: A_NODE, "/etc/slurm/slurmdbd.conf": "DbdHost=localhost\n"}, [], "slurmd"),
        ({}, ["slurmd", "slurmctld"], "slurmd munged"),  # configless
        ({"/etc/pbs.conf": PBS_CONF.replace("COMM=0", "COMM=1")}, [], "pbs_comm pbs_mom"),
        ({}, ["pbs_server", "trqauthd"], "pbs_server trqauthd"),
        ({CONDOR_CONFIG: "CONDOR_HOST = cm\nuse ROLE : Execute\n"}, [], "condor_master"),
        ({CONDOR_CONFIG: "CONDOR_HOST = cm\n"}, [], ""),
    ],
)
def test_what_the_configuration_and_the_units_expect(host, files, units, dead):
    for path, text in files.items():
        host.write(path, text)
    enable(host, *units)
    report = glance(host, "--no-ask")
    assert list(daemons(report).items()) == [(name, "dead") for name in dead.split()]
    assert (len(roots(report)), report["not_running"]) == (len(dead.split()), bool(dead))


def test_a_dead_sackd_explains_the_commands_that_fail(host):
    host.write(SLURM_CONF, "SlurmctldHost=cn02\nAuthType=auth/slurm\n")
    said = "scontrol: error: failed to connect to any sack sockets"
    host.write("/opt/bin/scontrol", f"#!/bin/sh\necho {said} >&2; exit 1\n", mode=0o755)
    run = host.run("env", "PATH=/opt/bin", *DIAG, "check", "--format=json", check=False)
    findings = json.loads(run.stdout)["findings"]
    (refusal,) = (each for each in findings if each["id"] == "authentication-failed")
    assert refusal["explained_by"] == "daemon-failed:sackd"


def test_a_masked_unit_is_not_expected(host):
    host.write(SLURM_CONF, A_NODE)
    enable(host, "slurmd")
    host.run("ln", "-s", "/dev/null", "/etc/systemd/system/slurmd.service")
    assert daemons(glance(host, "--no-ask")) == {}


def test_a_daemon_that_is_hidden_from_the_user_is_not_called_dead(host):
    host.write(SLURM_CONF, A_NODE)
    stand_in(host, "slurmd")
    host.run("mount", "-o", "remount,hidepid=2", "/proc")
    report = glance(host, "--no-ask", user=USER)
    assert report["verdict"] == "inconclusive"
    assert "Only root can see whether slurmd runs." in report["notes"]


def test_openpbs_is_asked_about_this_node(host):
    host.write("/etc/pbs.conf", PBS_CONF)
    host.write("/var/spool/pbs/mom_logs/20260105", "")
    stand_in(host, "pbs_mom")
    missing = glance(host)
    assert missing["verdict"] == "inconclusive"
    assert "pbsnodes is in no folder that only root" in " ".join(missing["notes"])

    script = '#!/bin/sh\necho "$@" > /tmp/asked; cat /tmp/answer\n'
    host.write("/opt/pbs/bin/pbsnodes", script, mode=0o755)
    host.write("/tmp/answer", PBS_NODE.format("offline", "bad disk"))
    report = glance(host)
    assert host.read("/tmp/asked") == "cn01\n"
    assert [(each["state"], each["reason"]) for each in report["listed_nodes"]] == [
        ("offline", "bad disk")
    ]
    assert "bad disk" in report["leads"][0]["summary"]

    host.path("/tmp/asked").unlink()
    glance(host, "--no-ask")
    host.run(*DIAG, "attach", "-d0.2", "pbs_mom", check=False)
    host.run("chown", USER, "/opt/pbs/bin")
    glance(host)
    assert not host.path("/tmp/asked").exists()


def test_the_kernel_says_who_killed_a_daemon_and_jobs_do_not_count(host):
    host.write(SLURM_CONF, A_NODE + "SlurmdLogFile=/var/log/slurmd.log\n")
    stamp = time.strftime("%Y-%m-%dT%H:%M:%S", time.localtime(time.time() - 7200))
    host.write("/var/log/slurmd.log", f"[{stamp}.000] slurmd version 22.05.8 started\n")
    kernel_says(
        host,
        (3, 40, "Out of memory: Killed process 812 (slurmd) total-vm:9000kB, anon-rss:800kB"),
        (3, 30, "Memory cgroup out of memory: Killed process 900 (a.out) total-vm:9000kB"),
        (6, 20, "a.out[901]: segfault at 0 ip 0000000000401126 sp 00007ffc error 6 in a.out"),
    )
    report = glance(host, "--no-ask")
    assert (roots(report), chain(report)[-1]) == (["out-of-memory:slurmd"], "daemon-failed")
    assert report["leads"] == []


def test_a_silent_mount_does_not_hang_it(host):
    host.write(SLURM_CONF, "SlurmctldHost=ctl1\nAuthType=auth/none\n")
    assert_clear(glance(host, "--no-ask"))
    mount_failing(host, "/scratch", 0)
    (finding,) = glance(host, "--no-ask")["findings"]
    assert (finding["key"], finding["confidence"]) == ("hung-filesystem:/scratch", "possible")
