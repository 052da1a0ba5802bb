import json
from dataclasses import replace

import pytest

from diag import Capture, Confidence, Severity, Verdict
from diag._fleet.folding import MOST_LEADS
from diag._fleet.ssh import Cut
from diag._model.events import SIDE_EFFECT
from diag._report import Format, render
from tests.fleet.support import answer, finding, fleet, lead, puzzled, reply, report, rows
from tests.support import run_diag


def test_equal_answers_share_a_line_and_outliers_come_first():
    diagnosis = fleet(
        *(answer(f"cn{n:02}") for n in range(10, 30)),
        *(answer(f"cn{n:02}", finding("disk-full:/var", pid=n)) for n in (1, 2, 3)),
        reply("cn04", Cut.TIMED_OUT),
        answer("cn05", finding("disk-full:/tmp")),
    )
    assert rows(diagnosis) == [
        ("problem", "cn05"),
        ("slow", "cn04"),
        ("problem", "cn[01-03]"),
        ("clear", "cn[10-29]"),
    ]
    assert [(each.key, each.subject.host) for each in diagnosis.findings] == [
        ("disk-full:/tmp", "cn05"),
        ("disk-full:/var", "cn[01-03]"),
    ]


def test_the_verdict_is_clear_only_if_every_node_is():
    silent, unsure = reply("cn2", 255), answer("cn2", verdict=Verdict.INCONCLUSIVE)
    assert fleet(answer("cn1"), answer("cn2")).verdict == "clear"
    assert fleet(answer("cn1"), silent).verdict == "inconclusive"
    assert fleet(answer("cn1"), unsure).verdict == "inconclusive"
    assert fleet(answer("cn1", finding("munge-down")), silent).verdict == "problem"


def test_the_surest_node_speaks_for_a_fault():
    doubtful = finding("munge-down", confidence=Confidence.POSSIBLE)
    (folded,) = fleet(answer("cn1", doubtful), answer("cn2", finding("munge-down", pid=7))).findings
    assert "commands are for cn2" in folded.details[0]
    assert folded.summary.startswith("cn[1-2] (as seen on cn2): ")
    assert folded.evidence[0].source == "cn2:trace"


@pytest.mark.parametrize(
    ("first", "second", "host", "hosts"),
    [
        ({}, {}, "cn[1-2]", "cn[1-2]"),
        ({"host": "cn1"}, {"host": "cn2"}, "cn[1-2]", "cn[1-2]"),
        ({"host": "ctl1"}, {"host": "ctl2"}, "ctl1", "ctl[1-2]"),
        ({"host": "io1", "hosts": "io[1-3]"}, {"host": "io4"}, "io1", "io[1-4]"),
        ({"host": "cn1", "hosts": "cn[1,7]"}, {"host": "io4"}, "cn[1-2]", "cn[1-2,7],io4"),
    ],
)
def test_a_merged_finding_has_the_hosts_of_every_sighting(first, second, host, hosts):
    answers = answer("cn1", finding("a", **first)), answer("cn2", finding("a", **second))
    (folded,) = fleet(*answers).findings
    assert (folded.subject.host, folded.subject.hosts) == (host, hosts)


def test_a_symptom_splits_no_line_and_hides_no_root_cause_elsewhere():
    leak, symptom = finding("fd-leak"), finding("fd-limit", explained_by="fd-leak")
    diagnosis = fleet(
        answer("cn1", leak, symptom), answer("cn2", leak), answer("cn3", finding("fd-limit"))
    )
    assert rows(diagnosis) == [("problem", "cn3"), ("problem", "cn[1-2]")]
    assert [(f.id, f.explained_by, f.subject.host) for f in diagnosis.findings] == [
        ("fd-limit", None, "cn3"),
        ("fd-leak", None, "cn[1-2]"),
        ("fd-limit", "fd-leak", "cn1"),
    ]
    assert len({each.key for each in diagnosis.findings}) == 3


def test_a_fault_about_each_nodes_own_name_folds_and_can_be_ignored():
    answers = [answer(node, finding(f"name-not-resolved:{node}")) for node in ("cn1", "cn2")]
    (folded,) = fleet(*answers).findings
    assert rows(fleet(*answers, ignore=[folded.key])) == [("clear", "cn[1-2]")]


def test_notes_say_why_nodes_cannot_tell_and_which_were_slowed():
    unsure = {"verdict": Verdict.INCONCLUSIVE, "notes": ("Attach for longer.",)}
    traced = answer("cn3", capture=Capture(backend="strace", lost=0), notes=("Harmless.",))
    first, second = fleet(answer("cn1", **unsure), answer("cn2", **unsure), traced).notes
    assert first == "cn[1-2]: Attach for longer."
    assert second.startswith("cn3: traced with strace")


def test_equal_leads_fold_with_their_counts_added():
    diagnosis = fleet(
        puzzled("cn1", lead("logged:NODE is odd", 2), lead("call:minor")),
        puzzled("cn2", lead("logged:cn2 is odd", 5), lead("call:minor")),
        puzzled("cn3", lead("call:lone")),
        answer("cn4"),
    )
    assert rows(diagnosis) == [("inconclusive", "cn[1-3]"), ("clear", "cn4")]
    assert [(each.key, each.count, each.subject.hosts) for each in diagnosis.leads] == [
        ("logged:NODE is odd", 7, "cn[1-2]"),
        ("call:lone", 1, "cn3"),
        ("call:minor", 2, "cn[1-2]"),
    ]
    assert diagnosis.leads[0].summary == "cn[1-2] (as seen on cn2): It fails."
    assert diagnosis.leads[0].evidence[0].source == "cn2:log"


def test_leads_past_the_limit_are_counted():
    diagnosis = fleet(*(puzzled(f"cn{n}", lead(f"call:{n}")) for n in range(MOST_LEADS + 3)))
    assert len(diagnosis.leads) == MOST_LEADS
    assert diagnosis.notes == ("Not shown: 3 less telling leads.",)


def test_a_node_with_a_lead_is_not_cleared_by_ignoring_its_finding():
    both = answer("cn1", finding("disk-full"), leads=(lead("call:a"),))
    assert fleet(both, ignore=["disk-full"]).verdict == "inconclusive"
    assert fleet(both, ignore=["call:a"]).leads == ()


def test_past_faults_fold_and_leave_their_nodes_clear():
    past = (finding("munge-down", ongoing=False), finding("b", explained_by="munge-down"))
    answers = answer("cn1", past=past), answer("cn2", past=past), answer("cn3")
    diagnosis = fleet(*answers)
    assert rows(diagnosis) == [("clear", "cn[1-3]")]
    assert [(each.key, each.subject.hosts) for each in diagnosis.past] == [
        ("munge-down", "cn[1-2]")
    ]
    assert fleet(*answers, ignore=["munge-down"]).past == ()


def test_the_gravest_node_speaks_for_a_fault_and_the_gravest_fault_comes_first():
    def mild(key):
        return replace(finding(key), severity=Severity.WARNING)

    grave = finding("b", confidence=Confidence.LIKELY)
    answers = [answer("cn1", mild("a")), answer("cn2", mild("b")), answer("cn3", grave)]
    findings = fleet(*answers).findings
    assert [(each.key, each.severity) for each in findings] == [("b", "critical"), ("a", "warning")]


def test_a_node_that_a_finding_or_a_lead_names_is_not_clear():
    complaint = finding("slurm-node-resources", host="cn1", hosts="cn[1-2],cn3.example.org")
    controller = answer("ctl", complaint, leads=(lead("logged:a", host="cn4"),), daemon="slurmctld")
    diagnosis = fleet(*(answer(f"cn{n}", notes=("Harmless.",)) for n in range(1, 6)), controller)
    assert {group.nodes: (group.state, group.summary) for group in diagnosis.nodes[1:]} == {
        "cn[1-3]": ("inconclusive", "saw no fault itself, but is named in slurm-node-resources"),
        "cn4": ("inconclusive", "saw no fault itself, but is named in a lead"),
        "cn5": ("clear", ""),
    }
    assert diagnosis.notes == ()


def test_an_old_diag_is_understood_and_pointed_out():
    document = json.loads(report(finding("a"), finding("b", ongoing=False)))
    del document["leads"], document["past"], document["not_running"]
    for each in document["findings"]:
        del each["severity"]
    diagnosis = fleet(reply("cn1", 1, json.dumps(document)), answer("cn2"))
    assert [each.severity for each in diagnosis.findings] == ["critical", "warning"]
    (note,) = diagnosis.notes
    assert note.startswith("cn1: diag there is too old to show leads")


def test_a_node_whose_daemon_is_not_running_is_critical_for_nagios():
    run = run_diag("attach", "no-such-daemon")
    gone = reply("cn1", run.returncode, stderr=run.stderr)
    assert render(fleet(gone, answer("cn2")), Format.NAGIOS).startswith("DIAG CRITICAL")
    assert render(fleet(reply("cn1", 255)), Format.NAGIOS).startswith("DIAG UNKNOWN")


def test_the_harm_that_tracing_did_on_a_sick_node_is_passed_on():
    harm = f"{SIDE_EFFECT} slurmd (pid 7)."
    sick = answer("cn1", finding("killed-by-signal:slurmd"), notes=(harm, "Another note."))
    assert fleet(sick).notes == (f"cn1: {harm}",)
