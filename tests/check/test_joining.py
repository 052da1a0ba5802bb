"""The controller's side, joined to what the nodes found themselves."""

from dataclasses import replace

import pytest

from diag._check.joining import joined
from diag._fleet.answers import Filter
from diag._model.checkup import Checkup, Contact
from diag._model.events import UNTRACED, CaptureInfo, Remark
from diag._model.snapshots import Job, Node
from diag._model.source import Source
from tests.fleet.support import answer, finding, reply

NOW = 1_767_607_200
PLACE = {"source": Source("sinfo"), "line": 1, "text": "a row"}
LOST = {"states": ("down", "not_responding"), "reason": "Not responding", "user": "slurm"}


def node(name, states=("idle",), **fields):
    return Node(**PLACE, scheduler="slurm", name=name, states=states, **fields)


def contact(host, state, **fields):
    door = {"daemon": "slurmd", "address": "192.0.2.1", "port": 6818, "is_node": True}
    return Contact(**PLACE, host=host, state=state, **door | fields)


def checked(name, *findings):
    return answer(name, *findings, daemon="")


def diagnosis(answers, *records, daemon=""):
    nodes = ",".join(each.node for each in answers)
    checkup = Checkup(**PLACE, time=NOW, host="ctl1", nodes=nodes, is_of_others=True)
    live = CaptureInfo(backend=UNTRACED, pid=0, process="", host="ctl1")
    return joined(answers, [checkup, live, *records], daemon, Filter())


def rows(diagnosis):
    return {group.nodes: (group.state.value, *group.findings) for group in diagnosis.nodes}


@pytest.mark.parametrize(
    ("state", "known", "key"),
    [
        ("refused", {}, "refused"),
        ("no-answer", {}, "no-answer"),
        ("no-answer", {"addresses": ("192.0.2.1",), "runs": True}, "filtered"),
        ("no-route", {"addresses": ("192.0.2.1",), "runs": True}, "filtered"),
        ("refused", {"addresses": ("192.0.2.1",), "runs": True}, "other-port"),
        ("refused", {"addresses": ("192.0.2.9",), "runs": True}, "wrong-address"),
    ],
)
def test_why_a_node_cannot_be_reached(state, known, key):
    found = diagnosis([checked("cn1")], node("cn1", **LOST), contact("cn1", state, **known))
    assert rows(found) == {"cn1": ("problem", f"peer-unreachable:{key}")}


def test_nodes_that_the_scheduler_calls_alike_keep_their_own_causes():
    answers = [checked("cn1", finding("daemon-failed:slurmd")), checked("cn2")]
    filtered = contact("cn2", "no-answer", addresses=("192.0.2.1",))
    found = diagnosis(answers, node("cn[1-2]", **LOST), contact("cn1", "refused"), filtered)
    assert rows(found) == {
        "cn1": ("problem", "daemon-failed:slurmd"),
        "cn2": ("problem", "peer-unreachable:filtered"),
    }
    out = [(f.explained_by, f.summary) for f in found.findings if f.id == "node-out-of-service"]
    assert out == [
        ("daemon-failed:slurmd", "cn1 is out of service: Not responding."),
        ("peer-unreachable:filtered", "cn2 is out of service: Not responding."),
    ]
    assert len({each.key for each in found.findings}) == len(found.findings)


def test_a_nodes_own_fault_does_not_explain_a_wrong_address():
    wrong = contact("cn1", "no-route", addresses=("192.0.2.9",))
    found = diagnosis([checked("cn1", finding("munge-down:socket"))], node("cn1"), wrong)
    assert rows(found) == {
        "cn1": ("problem", "munge-down:socket", "peer-unreachable:wrong-address")
    }


def test_an_unreachable_node_keeps_its_state_and_gets_the_controllers_side():
    gone = reply("cn1", 255, stderr="ssh: connect to host cn1 port 22: No route to host", daemon="")
    found = diagnosis([gone], node("cn1", ("drained",), reason="Kill task failed", user="root"))
    assert rows(found) == {"cn1": ("unreachable", "slurm-unkillable-step:cn1")}
    assert found.verdict.value == "problem"


@pytest.mark.parametrize("daemon", ["", "slurmd"])
def test_a_node_that_can_run_no_job_is_never_clear(daemon):
    answers = [answer(f"cn{n}", daemon=daemon) for n in range(1, 4)]
    drained = node("cn2", ("drained",), reason="maintenance", user="root")
    stuck = Job(
        **PLACE, scheduler="slurm", id="7", state="ending", nodes="cn3", time=NOW, end_time=NOW - 90
    )
    found = diagnosis(
        answers, node("cn1"), drained, node("cn3", ("completing",)), stuck, daemon=daemon
    )
    assert rows(found) == {"cn1": ("clear",), "cn2": ("inconclusive",), "cn3": ("inconclusive",)}
    just_ended = replace(stuck, end_time=NOW - 1)
    assert rows(diagnosis(answers[2:], just_ended, daemon=daemon)) == {"cn3": ("clear",)}


def test_the_schedulers_view_is_only_shown_beside_another_program():
    drained = node("cn1", ("drained",), reason="Prolog error", user="slurm")
    (group,) = diagnosis([answer("cn1", daemon="nginx")], drained, daemon="nginx").nodes
    assert (group.state.value, group.scheduler_state) == ("clear", "drained: Prolog error")


def test_without_the_schedulers_view_a_check_is_not_clear():
    missing = Remark("sinfo failed", is_doubt=True)
    assert diagnosis([checked("cn1")], missing).verdict.value == "inconclusive"
    assert diagnosis([answer("cn1")], missing, daemon="slurmd").verdict.value == "clear"


def test_a_report_that_is_not_a_checks_is_not_taken_for_one():
    old = reply("cn1", 0, '{"schema": 1, "verdict": "clear", "findings": []}', daemon="")
    assert (old.state.value, "too old" in old.reason) == ("garbled", True)
