"""The report as gauges, for node_exporter's textfile collector."""

import time
from collections import Counter

from prometheus_client import CollectorRegistry, Gauge, generate_latest

from diag._model.diagnosis import Diagnosis, Verdict
from diag._report.contents import is_critical, node_counts, past_roots, roots
from diag._report.printable import all_printable


def render(diagnosis: Diagnosis) -> str:
    """The gauges, each labelled with the process so that several daemons' files do not collide."""
    diagnosis, registry = all_printable(diagnosis), CollectorRegistry()
    gauges: dict[str, Gauge] = {}

    def put(name: str, help: str, value: float, **labels: str) -> None:
        labels = {"process": diagnosis.process or "", **labels}
        if name not in gauges:
            gauges[name] = Gauge(f"diag_{name}", help, list(labels), registry=registry)
        gauges[name].labels(**labels).set(value)

    for verdict in Verdict:
        given = verdict is diagnosis.verdict
        put("verdict", "1 for the verdict given, else 0.", given, verdict=verdict.value)
    put("problems", "Root causes found.", len(roots(diagnosis)))
    put("critical", "1 if a daemon or node cannot do its job now, else 0.", is_critical(diagnosis))
    for finding in diagnosis.findings:
        labels = {
            "id": finding.id,
            "key": finding.key,
            "confidence": finding.confidence.value,
            "role": "symptom" if finding.explained_by else "cause",
        }
        put("finding", "1 for each finding.", 1, **labels)
        # A further label on diag_finding would make new series of those that sites have stored.
        graded = {"id": finding.id, "key": finding.key, "severity": finding.severity.value}
        put("finding_severity", "1 for each finding's severity.", 1, **graded)
    put("leads", "Failures with no known cause.", len(diagnosis.leads))
    for lead in diagnosis.leads:
        put("lead", "How often each lead was seen.", lead.count, key=lead.key)
    put("past_faults", "Root causes that are over.", len(past_roots(diagnosis)))
    for fault in past_roots(diagnosis):
        put("past_fault", "1 for each root cause that is over.", 1, id=fault.id, key=fault.key)
    for state, nodes in node_counts(diagnosis).items():
        put("nodes", "Nodes of a fleet in each state.", nodes, state=state.value)
    for (name, condition), alike in Counter((d.name, d.state) for d in diagnosis.daemons).items():
        put(
            "daemons",
            "Daemons of a check in each state.",
            alike,
            daemon=name,
            state=condition.value,
        )
    for name, count in sorted(diagnosis.syscalls.items()):
        put("syscall_calls", "Calls in the time observed.", count.calls, syscall=name)
        put("syscall_errors", "Failed calls in the time observed.", count.errors, syscall=name)
    if diagnosis.seconds is not None:
        put("observed_seconds", "The time observed.", diagnosis.seconds)
    if capture := diagnosis.capture:
        put("lost_events", "Events dropped by a full buffer.", capture.lost)
        put("sampled_out_calls", "Calls counted but not recorded.", capture.sampled_out)
    put("report_timestamp_seconds", "When this report was written.", int(time.time()))
    return generate_latest(registry).decode()
