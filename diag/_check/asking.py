"""Puts a scheduler's questions, and turns each answer, or the lack of one, into records."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from diag._check import commands, knocking
from diag._check.commands import Outcome
from diag._check.scheduler import Question, Scheduler
from diag._daemons import family_of
from diag._live.proc import procfs
from diag._live.proc.configuration import chosen_file
from diag._live.proc.processes import command_line
from diag._live.programs import is_trusted
from diag._model.checkup import Contact
from diag._model.events import Remark
from diag._model.logs import LogLine
from diag._model.records import Record
from diag._model.snapshots import Job
from diag._model.source import Clock, Source
from diag._readers.listings.context import Context
from diag._readers.paste.prose import is_decoration

TIMEOUT = 8  # seconds for all the questions of one check
TOO_LONG = 5  # seconds of silence that tell of a fault
LONGEST = TIMEOUT + commands.GRACE + knocking.TIMEOUT + 5  # with the reading of a large answer
MOST_ERRORS = 6  # lines
ERRORS = "errors"  # the kind of input that they are


class Asker:
    def __init__(self, scheduler: Scheduler) -> None:
        self.has_failed = False
        self._scheduler, self._seconds_left = scheduler, float(TIMEOUT)
        self._folders = [*_beside_daemons(scheduler), *scheduler.FOLDERS]
        self._environment = _environment(scheduler)
        self._controllers = scheduler.controllers()

    def __call__(self, question: Question) -> list[Record]:
        if self.has_failed:
            return []
        began, seconds = time.monotonic(), self._seconds_left
        outcome = commands.run(
            question.label.split()[0],
            question.arguments,
            folders=self._folders,
            environment=self._environment,
            seconds=seconds,
        )
        self._seconds_left -= time.monotonic() - began
        errors = outcome.errors.decode("utf-8", "replace")
        if outcome.status in (0, "too-much"):
            records, now = list(_rows(question, outcome)), time.time()
            for job in (record for record in records if isinstance(record, Job)):
                job.time = now
            return records
        if isinstance(outcome.status, int):  # some print their errors as output
            errors = errors or outcome.output[: commands.MOST_ERRORS].decode("utf-8", "replace")
            if re.search(self._scheduler.NOT_FOUND, errors):
                return []
        self.has_failed = True
        return list(self._failure(question, outcome, errors, seconds))

    def _failure(
        self, question: Question, outcome: Outcome, errors: str, seconds: float
    ) -> Iterator[Record]:
        if outcome.status == "missing":
            why = "is in no folder that only root can write to (--no-ask does without it)"
        elif outcome.status == "broken":
            why = f"could not be run ({errors})"
        else:
            why = f"gave no answer in {seconds:.0f} s" if outcome.status == "late" else "failed"
            yield from _errors(question, errors)
            # With no connection it hung on something of this host's, such as a name service.
            has_waited = outcome.was_connected and seconds >= TOO_LONG
            silence = f"{question.label} {why}" if has_waited else ""
            yield from self._contacts(question, silence)
        yield Remark(f"The scheduler's view is missing: {question.label} {why}.", is_doubt=True)

    def _contacts(self, question: Question, silence: str) -> Iterator[Contact]:
        """Whether it is the network or the daemon that fails. One controller of several will do."""
        tried = [] if question.daemon else knocking.knock(self._controllers)
        opened = next((contact for contact in tried if contact.state == "open"), None)
        if tried and not opened:
            yield from tried[:1]
        elif opened and silence:
            yield replace(opened, state="silent", text=f"{silence}; {opened.text}")
        elif silence and question.daemon:
            source = Source(question.label, clock=Clock.EPOCH, live=True)
            host = self._scheduler.host.name
            yield Contact(
                source=source,
                line=0,
                time=time.time(),
                text=silence,
                daemon=question.daemon,
                host=host,
                state="silent",
            )


def _rows(question: Question, outcome: Outcome) -> Iterator[Record]:
    source = Source(question.label, kinds=[question.reader.KIND])
    if outcome.status == "too-much":
        source.cut = f"it printed more than {commands.MOST_OUTPUT >> 20} MB"
    listing = question.reader(Context(source, f"{question.label} {question.reader.KIND}"))
    yield source
    for number, line in enumerate(outcome.output.decode("utf-8", "replace").split("\n"), 1):
        records = listing.read(number, text := line.strip().replace("\t", " "))
        yield from records or ()
        if text and not (records is None and is_decoration(text)):
            source.lines += 1
            source.unread += records is None
    yield from listing.flush()


def _errors(question: Question, errors: str) -> Iterator[Record]:
    program, now = question.label.split()[0], time.time()
    lines = [line.strip() for line in errors.splitlines() if line.strip()][:MOST_ERRORS]
    source = Source(question.label, kinds=[ERRORS], clock=Clock.EPOCH, lines=len(lines))
    yield from [source] if lines else ()
    for number, text in enumerate(lines, 1):
        message = text.removeprefix(f"{program}: ")
        yield LogLine(source, number, now, text, "stderr", message, program, is_error=True)


def _beside_daemons(scheduler: Scheduler) -> Iterator[str]:
    """The folder of commands that belongs with each of its running daemons."""
    for pid in _pids(scheduler):
        if executable := procfs.executable(pid):
            yield str(Path(executable).parent.parent / "bin")


def _environment(scheduler: Scheduler) -> dict[str, str]:
    """diag's, in which the commands print their usual output and find the daemons' settings."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith(scheduler.VARIABLES)}
    family = family_of(scheduler.NAME)
    assert family
    for pid in _pids(scheduler):
        chosen = chosen_file(pid, command_line(pid), family)
        # A configuration names plug-ins, which root must not load on another user's word.
        with suppress(OSError):
            if chosen and os.path.isabs(chosen) and is_trusted(path := Path(chosen).resolve()):
                kept.setdefault(family.config_variable, str(path))
    return kept | {"LC_ALL": "C"}


def _pids(scheduler: Scheduler) -> Iterator[int]:
    return (pid for name in scheduler.DAEMONS for pid in scheduler.host.pids(name))
