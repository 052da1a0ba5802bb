"""Passing over a long log's routine lines, and seeking in it, give what reading it all gives."""

import gzip
import os
import random
import time

import pytest

from benchmarks.offline import logs
from diag import DiagError
from diag._daemons import family_of
from diag._daemons.digits import deciding_digits
from diag._diagnose import diagnose
from diag._model.logs import LogLine, LogRun
from diag._readers import read_paths, seeking
from diag._redaction import Redactor
from diag._saved import saving
from diag._state.state import State
from diag._state.trackers.logs_read import LogsRead
from diag._state.trackers.outcomes import Outcomes
from tests.fuzzing.runs import lines_of
from tests.support import CAPTURES, ids

JOBS = 1500


def stamp(second):
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(logs.BEGAN + second))


def busy_log(folder, more=lambda second: (), jobs=JOBS):
    """A job a second, and what `more` says in that second."""
    chance, path = random.Random(1), folder / "slurmctld.log"
    with path.open("w") as file:
        for second in range(jobs):
            said = [*logs.messages(100_000 + second, chance, is_mixed=True), *more(second)]
            file.writelines(f"[{stamp(second)}.000] {each}\n" for each in said)
    return path


def black_hole(second):
    if second > 1000:
        yield f"sched: Allocate JobId={500_000 + second} NodeList=cn2999 #CPUs=4 Partition=batch"
        yield f"_job_complete: JobId={500_000 + second} WEXITSTATUS 1"


def mended_disk(second):
    return [logs.FULL] * (600 < second < 610)


def odd_lines(second):
    if second % 400 == 399:
        yield f"fatal: it goes on\nover {second} lines\n\n    and so on"
    yield f"[{second}.batch] done with job"
    yield f"caf\xe9 opened for JobId={second} \r"


@pytest.mark.parametrize(
    ("more", "cause"), [(black_hole, "black-hole-node"), (mended_disk, None), (odd_lines, None)]
)
def test_the_diagnosis_is_the_same(tmp_path, more, cause):
    path = busy_log(tmp_path, more)
    skimmed = diagnose(read_paths([path], in_runs=True))
    assert skimmed == diagnose(read_paths([path]))
    assert cause is None or cause in ids(skimmed)


def test_the_counts_are_the_same_though_few_lines_are_read(tmp_path):
    def summary(**options):
        state, read = State(), []
        state.on_record(LogLine, read.append)
        state.feed(read_paths([path], **options))
        outcomes, (log,) = state[Outcomes], state[LogsRead].logs
        counts = outcomes.successes, outcomes.failures, log.lines, log.last.text
        return len(read), (*counts, sorted(outcomes.streaks))

    path = busy_log(tmp_path, jobs=3 * JOBS)
    (few, skimmed), (every, whole) = summary(in_runs=True), summary()
    assert (skimmed, few < every / 10) == (whole, True)


@pytest.mark.parametrize(
    ("message", "digits"),
    [
        ("_job_complete: JobId=12 WEXITSTATUS 0", "0"),
        ("_job_complete: JobId=12 WEXITSTATUS 7", "7"),
        ("sched: Allocate JobId=12 NodeList=cn01 #CPUs=4", ""),
    ],
)
def test_only_digits_that_a_wording_spells_out_decide(message, digits):
    assert message[deciding_digits(message, family_of("slurm"))] == digits


def private_lines(second):
    yield f"connection from 10.1.{second % 7}.{second % 200} port {1000 + second}"
    yield f"job {second} of user bob{second % 30} in /home/physics/ann{second % 9}/run {second}%"
    yield f"password={second % 10} for uid {second}"
    yield f"request from login{second % 4}.hpc{second % 3}.example.org took {second} ms"


def test_the_redacted_lines_are_the_same(tmp_path):
    path = busy_log(tmp_path, private_lines, jobs=400)
    runs = list(read_paths([path], in_runs=True))
    skimmed = lines_of(Redactor().records(runs))
    assert LogRun in map(type, runs)
    assert skimmed == lines_of(Redactor().records(read_paths([path])))
    text = str(skimmed)
    assert not any(name in text for name in ("10.1.", "bob", "ann", "password=7", "hpc1", "cn0"))


def test_every_line_is_saved(tmp_path):
    path, saved = busy_log(tmp_path), tmp_path / "saved"
    list(saving(read_paths([path], in_runs=True), saved))
    assert lines_of(read_paths([saved])) == lines_of(read_paths([path]))


@pytest.fixture(scope="module")
def day(tmp_path_factory):
    """A log of a day, and the same compressed, in which diag cannot seek."""
    path = tmp_path_factory.mktemp("day") / "slurmctld.log"
    said = "_slurm_rpc_submit_batch_job: JobId={} InitPrio=1 usec=9"
    path.write_text("".join(f"[{stamp(n)}.000] {said.format(n)}\n" for n in range(86_400)))
    path.with_suffix(".gz").write_bytes(gzip.compress(path.read_bytes(), 1))
    return path


def test_since_seeks_and_keeps_the_lines_numbers(day):
    def read(path):
        done = []
        window = {"since": stamp(80_000), "until": stamp(83_000)}
        records = read_paths([path], **window, in_runs=True, progress=lambda n, _: done.append(n))
        return lines_of(records), len(done)

    sought, reads = read(day)
    assert (sought[0][1], sought[-1][1], sought) == (
        80_001,
        83_001,
        read(day.with_suffix(".gz"))[0],
    )
    assert reads < 86_400 * 80 / 8192 / 4


def test_it_says_when_the_numbers_count_from_where_it_began(day, monkeypatch):
    monkeypatch.setattr(seeking, "MOST_COUNTED", 1000)
    notes = diagnose(read_paths([day], since=stamp(86_000), in_runs=True)).notes
    assert any("its lines count from there" in note for note in notes)


def test_a_time_after_the_end_gives_the_whole_span(day):
    with pytest.raises(DiagError) as error:
        list(read_paths([day], since=stamp(200_000), in_runs=True))
    assert stamp(0).replace("T", " ") in error.value.remedy


def test_logs_that_were_joined_are_read_whole(day, tmp_path):
    (joined := tmp_path / "joined.log").write_bytes(day.read_bytes() * 2)
    assert len(lines_of(read_paths([joined], since=stamp(86_000), in_runs=True))) == 800


def test_holes_of_a_terabyte_are_not_read(tmp_path):
    trace = (CAPTURES / "collector-self-forward/input/trace.strace").read_bytes()
    with (tmp_path / "trace").open("wb") as file:
        file.seek(10**12)
        file.write(trace)
    (tmp_path / "lastlog").write_bytes(b"\1\2\3\4pts/0")
    os.truncate(tmp_path / "lastlog", 10**12)
    diagnosis = diagnose(read_paths([tmp_path]))
    assert [each.skipped for each in diagnosis.inputs] == ["binary", None]
    assert ids(diagnosis)[0] == "self-message-loop"
