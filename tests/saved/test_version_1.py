"""Files of version 1 open for ever. If this fails, mend the reader: never change these files.

watch.diag was saved by `diag watch` on tests/watch/daemon.c, and has lost its mount rows.
every-field.diag is made up, to hold each record, field and word of the format.
"""

import gzip
import json
from pathlib import Path

import diag
from diag._saved import read_saved
from tests.saved.test_format import lines_of

FOLDER = Path(__file__).parent / "version-1"


def holds(new, old):
    """Whether all that `old` says is in `new`, which may say more."""
    if isinstance(old, dict):
        return all(name in new and holds(new[name], value) for name, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def test_a_real_capture_gives_its_diagnosis():
    diagnosis = diag.analyze(FOLDER / "watch.diag")
    finding = diagnosis.findings[0]
    assert (finding.id, finding.subject.path) == ("fd-reuse-after-close", "/opt/mom/daemon.log")
    assert finding.evidence[0].stack[1].function == "directory_reconnect"
    assert (diagnosis.process, diagnosis.capture.backend) == ("daemon", "ebpf")
    assert not [note for note in diagnosis.notes if "watch.diag" in note]


def test_every_field_is_still_read():
    path = FOLDER / "every-field.diag"
    _, *old, rows, listing, end = map(json.loads, gzip.decompress(path.read_bytes()).splitlines())
    listing["rows"][:0] = rows["rows"]
    del listing["earlier_rows"]
    with path.open("rb") as file:
        records = list(read_saved("file", file))
    _, *new = map(json.loads, lines_of(*records))
    for line in new:
        if line["record"] == "source":
            line["trace"] = line["trace"].removeprefix("file:")
    for now, then in zip(new, [*old, listing, end], strict=True):
        assert holds(now, then), then
