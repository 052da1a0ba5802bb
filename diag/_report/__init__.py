"""A diagnosis in, text out: one module for each format."""

from enum import Enum
from importlib import import_module

from diag._model.diagnosis import Diagnosis


class Format(str, Enum):
    TEXT = "text"
    JSON = "json"
    MARKDOWN = "markdown"
    HTML = "html"
    NAGIOS = "nagios"
    PROMETHEUS = "prometheus"


def render(diagnosis: Diagnosis, format: Format) -> str:
    # Imported on demand: some formats need libraries that are slow to load.
    report: str = import_module(f"{__name__}.{format.value}").render(diagnosis)
    return report
