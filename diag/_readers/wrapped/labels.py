"""Sorts lines by the label that pdsh, a job launcher, compose, kubectl or grep put before each."""

import re
from collections import defaultdict
from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

from diag._daemons import family_of
from diag._readers.lines import Block
from diag._readers.logs.framing import unframe
from diag._readers.paste.kinds import is_machine_output
from diag._readers.paste.markup import CONTAINER, unquoted
from diag._readers.wrapped import SAMPLE

MOST_LABELS = 5000  # in one file; lines with any other keep it

_DIGITS = re.compile(r"\d+")


class Form(Enum):
    POD = re.compile(r"\[pod/([\w.-]{1,253})/[\w.-]{1,63}\] ")
    SERVICE = CONTAINER
    TASK = re.compile(r" {0,5}(\d{1,6}):(?: |$)")
    HOST = re.compile(r"([a-z][\w.-]{0,63}):(?: |$)")
    # The dash marks grep's lines of context.
    FILE = re.compile(r"([A-Za-z./][\w./-]{0,200}?)(?::\d+:(?!\d\d[ .])|-\d+-|:(?! )|-(?=\[))")


class Label(NamedTuple):
    form: Form
    name: str


class Labels:
    """A word before a line is a label if it, or one that differs in digits, is before a record."""

    def __init__(self, lines: Sequence[str]) -> None:
        self._kinds: set[Label] = set()  # without their digits
        self._seen: set[Label] = set()
        self._above: Label | None = None
        found = [label for line in lines[:SAMPLE] if (label := self._labelled(line)[0])]
        tasks = [label for label in found if label.form is Form.TASK]
        self._are_line_numbers = len(tasks) == len(set(tasks))

    def split(self, block: Block) -> dict[Label | None, Block]:
        """The lines of each label, without it. Under None are those that have none."""
        if not self._kinds:
            return {None: block}
        parts: dict[Label | None, list[tuple[int, str]]] = defaultdict(list, {None: []})
        for number, line in zip(block.numbers, block.lines, strict=True):
            label, text = self._labelled(line)
            if label and label.form is Form.TASK and self._are_line_numbers:
                label = None
            elif not label and line.strip() and not is_machine_output(line):
                label = self._above  # the rest of a line that mail has wrapped
            parts[label].append((number, text))
            self._above = label
        return {key: Block.of(lines, 0 if key else block.left_out) for key, lines in parts.items()}

    def _labelled(self, line: str) -> tuple[Label | None, str]:
        text = unquoted(line)
        for form in Form:
            if not (found := form.value.match(text)):
                continue
            label, rest = Label(form, found[1]), text[found.end() :]
            if label not in self._seen:
                kind = Label(form, _DIGITS.sub("0", label.name))
                is_label = kind in self._kinds or self._is_before_a_record(label, rest)
                if not is_label or len(self._seen) >= MOST_LABELS:
                    continue
                self._kinds.add(kind)
                self._seen.add(label)
            return label, rest
        return None, line

    def _is_before_a_record(self, label: Label, rest: str) -> bool:
        if label.form is Form.FILE:  # before a call, a file's name gives the pid
            return bool(unframe(rest))
        if label.form is not Form.HOST:
            return bool(is_machine_output(rest) or unframe(rest))
        # A program signs its messages in the same way.
        has_digit = _DIGITS.search(label.name) or any(k.form is Form.HOST for k in self._kinds)
        if not has_digit or family_of(label.name.partition("-")[0]):
            return False
        framed = unframe(rest)
        return is_machine_output(rest) or bool(framed and family_of(framed.daemon))
