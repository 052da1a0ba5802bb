"""The report for programs."""

import json
from dataclasses import asdict
from typing import Any

from diag._model.diagnosis import Diagnosis

SCHEMA = 1


def to_document(diagnosis: Diagnosis) -> dict[str, Any]:
    document = {"schema": SCHEMA, **asdict(diagnosis)}
    for finding in document["findings"]:
        finding["subject"] = {k: v for k, v in finding["subject"].items() if v is not None}
    return document


def render(diagnosis: Diagnosis) -> str:
    return json.dumps(to_document(diagnosis), indent=2) + "\n"
