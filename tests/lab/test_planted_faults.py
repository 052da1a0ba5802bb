"""Faults of start-up, scripts, accounting and identity, planted in real schedulers."""

import time

import pytest

from diag._causes.jobs.stalled_scripts import TOO_LONG
from tests.lab import accounting, slurm
from tests.lab.scenarios import SCENARIOS
from tests.lab.test_real_daemons import attach, causes, diagnosis_on
from tests.support import DIAG, wait_for

pytestmark = pytest.mark.lab


def assert_only_cause(report, cause, *named):
    assert causes(report) == [cause], (report["findings"], report["leads"])
    assert all(words in report["findings"][0]["summary"] for words in named), report["findings"]


@pytest.mark.parametrize(
    ("scenario", "cause", "named"),
    [
        ("slurm-failing-prolog", "hook-failed", "the scratch check fails"),
        ("slurm-wrong-password", "database-failure", "Access denied"),
        ("slurm-filtered-port", "peer-unreachable", "cn01"),
        ("slurm-black-hole", "black-hole-node", "cn01"),
        ("condor-missing-token", "authentication-failed", "condor_master"),
    ],
)
def test_attach_names_it(lab, scenario, cause, named):
    assert_only_cause(attach(*SCENARIOS[scenario](lab), seconds=6), cause, named)


def test_a_hung_prolog_is_named_with_what_it_waits_for(lab):
    host, daemon = SCENARIOS["slurm-hung-prolog"](lab)
    time.sleep(TOO_LONG)  # until then it is only a slow one
    for backend in ("ebpf", "strace"):
        report = attach(host, daemon, backend, seconds=2)
        assert_only_cause(report, "hook-stalled", "/etc/slurm/prolog", "cat", "/tmp/licence")


def test_a_missing_library_is_named_by_a_trace_and_by_the_log(lab):
    host, daemon = SCENARIOS["slurm-missing-library"](lab)
    for arguments in (("analyze", slurm.NODE_LOG), ("run", "--", daemon, "-D")):
        assert_only_cause(diagnosis_on(host, *arguments), "missing-library", "libmunge.so")


def test_a_cut_state_file_is_mended_as_the_report_says(lab):
    host, daemon = SCENARIOS["slurm-corrupt-state"](lab)
    report = diagnosis_on(host, "analyze", slurm.CONTROLLER_LOG)
    assert_only_cause(report, "state-file-corrupt", "job")
    host.run("cp", f"{slurm.STATE}/job_state.old", f"{slurm.STATE}/job_state")
    host.start(daemon, user="slurm")
    host.run("squeue")
    assert attach(host, daemon)["findings"] == []


def test_healthy_accounting_is_clear_and_its_password_is_not_saved(lab):
    host, daemon = SCENARIOS["slurm-accounting"](lab)
    for name in (daemon, "slurmctld"):
        report = attach(host, name)
        assert report["verdict"] == "clear", (name, report["findings"], report["leads"])
    host.run(*DIAG, "attach", "--duration=1", "--save=/tmp/saved.diag", daemon)
    saved = host.run("zcat", "--force", "/tmp/saved.diag").stdout
    assert "StorageHost" in saved
    assert accounting.PASSWORD not in saved


def test_a_configless_node_is_judged_by_the_configuration_that_it_fetched(lab):
    cluster = slurm.Slurm(lab, ["cn01"], settings="SlurmctldParameters=enable_configless\n").start()
    node = cluster.nodes["cn01"]
    node.stop("slurmd")
    node.write(slurm.CONFIGURATION, "SlurmdLogFile=/var/log/stale.log\n")
    node.start("slurmd", "--conf-server", "ctl1")
    wait_for(lambda: node.read(slurm.NODE_LOG).count("slurmd started on") > 1, "slurmd")
    inputs = [each["source"] for each in attach(node, "slurmd", seconds=1)["inputs"]]
    assert "/run/slurm/conf/slurm.conf" in inputs
    assert slurm.CONFIGURATION not in inputs


def test_the_shadows_log_is_read_with_the_schedd(lab):
    host, daemon = SCENARIOS["condor-idle"](lab)
    stamp = time.strftime("%m/%d/%y %H:%M:%S")
    host.write("/var/log/condor/ShadowLog", f"{stamp} ERROR: the courier is lost\n")
    inputs = [each["source"] for each in attach(host, daemon, seconds=1)["inputs"]]
    assert "/var/log/condor/ShadowLog" in inputs
