"""Reading a long Slurm log in runs must give what reading each line gives."""

import io
import sys
from dataclasses import astuple, replace
from unittest.mock import patch

from diag._diagnose import diagnose
from diag._model.logs import LogLine, LogRun
from diag._readers import read_paths
from diag._redaction import Redactor

WARM_UP = ["Running as primary controller"] * 120
OTHER_DIGITS = [str.maketrans("0123456789", each) for each in ("0123456789", "0234567891", "1023456789", "0123456789", "7777777777", "0000000000")]  # fmt: skip


def lines_of(records):
    """The fields of each log line, whether or not it is in a run."""
    flat = (line for each in records for line in (each if type(each) is LogRun else [each]))
    return [astuple(replace(each, source=None)) for each in flat if type(each) is LogLine]


def runs(content):
    """Each line of the content is a message, which the log repeats with other digits."""
    messages = content.decode(errors="replace").split("\n")[:8]
    said = [*WARM_UP, *(each.translate(digits) for digits in OTHER_DIGITS for each in messages)]
    log = "".join(
        f"[2026-01-05T10:{n // 60:02}:{n % 60:02}.000] {each}\n" for n, each in enumerate(said)
    )

    def read(**options):
        stdin = io.TextIOWrapper(io.BytesIO(log.encode()))
        with patch.object(sys, "stdin", stdin), patch("diag._readers.contents.BLOCK", 1024):
            return list(read_paths(["-"], **options))

    skimmed, whole = read(in_runs=True), read()
    assert diagnose(skimmed) == diagnose(whole)
    texts = [[line[3] for line in lines_of(Redactor().records(each))] for each in (skimmed, whole)]
    assert texts[0] == texts[1]
