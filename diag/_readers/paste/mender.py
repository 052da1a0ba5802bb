"""Turns the lines of a file back into the lines that programs wrote."""

from collections.abc import Sequence
from typing import NamedTuple

from diag._readers.paste import lost_newlines, markup, prose
from diag._readers.paste.kinds import Kind, kind_of
from diag._readers.paste.wrapping import Wrapping
from diag._readers.strace import grammar

MOST_PIECES = 200  # of one wrapped line
LONGEST_PIECE = 1000
DOUBLE_SPACED = 0.45  # the share of blank lines
SAMPLE = 1000  # lines from which the wrapping is judged


class Line(NamedTuple):
    number: int  # of its first piece
    text: str
    kind: Kind


class Mender:
    """A line is held until the next one shows whether it was wrapped."""

    def __init__(self) -> None:
        self.repairs = 0
        self._wrapping = Wrapping(0, False)
        self._is_double_spaced = self._is_short = False
        self._held: list[Line] = []  # the line as it stood after each piece
        self._pieces: list[Line] = []
        self._above = ""

    def survey(self, lines: Sequence[str], *, is_first: bool) -> None:
        """Look over the lines that are about to come."""
        sample = lines[:SAMPLE]
        self._wrapping = Wrapping.of(sample)
        blanks = sum(1 for line in sample if not line.strip("> "))
        self._is_double_spaced = len(sample) > 4 and blanks > DOUBLE_SPACED * len(sample)
        self._is_short = is_first and len(lines) < SAMPLE // 4

    def take(self, number: int, raw: str) -> list[Line]:
        """The lines that this one completes."""
        text = markup.bare(raw)
        self.repairs += text != raw and not raw.startswith(" > /")  # a frame of -k is no quotation
        if not text or text.isspace():
            return [] if self._is_double_spaced or self._joined_bracket(raw) else self.release()
        lines, done = self._divided(*self._with_stub(number, text)), []
        self.repairs += len(lines) > 1
        if self._held and (piece := self._continuation(lines[0], raw)) is not None:
            self._join(lines.pop(0)._replace(text=piece))
        for line in lines:
            done += self.release()
            self._held, self._pieces = [line], [line]
        self._above = raw
        return done

    def release(self) -> list[Line]:
        held, pieces, self._held, self._pieces = self._held, self._pieces, [], []
        kept = len(held)
        if kept > 1 and held[0].kind is Kind.CALL and grammar.lacks_its_end(held[-1].text.strip()):
            # A blocked call has no end, and what follows it is its author speaking.
            while kept > 1 and prose.is_prose(pieces[kept - 1].text):
                kept -= 1
        return [*held[kept - 1 : kept], *pieces[kept:]]

    def _with_stub(self, number: int, text: str) -> tuple[int, str]:
        """The line, after the start of a call that was wrapped before it could be recognised."""
        if len(self._held) != 1 or not text.lstrip()[0].isalpha():
            return number, text
        stub = self._held[0].text.strip() + " "
        is_stub = grammar.STUB.fullmatch(stub) and grammar.HEAD.match(stub + text.lstrip())
        if not is_stub or not self._wrapping.forced_a_break(self._above, text):
            return number, text
        self.repairs += 1
        return self._held.pop().number, stub + text.lstrip()

    def _joined_bracket(self, raw: str) -> bool:
        """Whether this was a `>` alone that ends the line above, and is now joined to it."""
        if raw != ">" or not self._held or not self._wrapping.cut(self._above):
            return False
        if self._above[0] == ">" and "<" not in self._held[-1].text.rpartition(">")[2]:
            return False
        self._join(Line(0, raw, Kind.OTHER))
        self._above = raw
        return True

    def _join(self, piece: Line) -> None:
        self.repairs += 1
        begun = self._held[-1]
        text = self._wrapping.joined(begun.text, self._above, piece.text)
        self._held.append(begun._replace(text=text))
        self._pieces.append(piece)

    def _continuation(self, line: Line, raw: str) -> str | None:
        """The text with which `line` carries on the held one, if it does."""
        held, wrapping, above = self._held[-1], self._wrapping, self._above
        if len(self._held) >= MOST_PIECES or len(above) > LONGEST_PIECE:
            return None
        is_cut = wrapping.cut(above)
        if prose.is_rule(line.text) and not is_cut:
            return None
        text = raw if is_cut and raw[0] == ">" != above[0] else line.text
        if held.kind is Kind.CALL:
            is_its_own = line.kind is not Kind.OTHER and not self._is_inside(held, line)
            begun = held.text.lstrip()
            return None if is_its_own or not wrapping.continues_call(begun, above, text) else text
        is_plain = line.kind is Kind.OTHER or (is_cut and text.isalpha())
        if held.kind not in (Kind.LOG, Kind.ROW) or not is_plain:
            return None
        if held.kind is Kind.LOG and text.startswith(("\t", "  ")) and not is_cut:
            return None if above[-1] != ";" else text
        if above[-1] not in " :;,=" and not is_cut and prose.is_sentence(text.strip()):
            return None
        if held.kind is Kind.ROW and text.lstrip().startswith("skmem"):
            return None
        return text if held.text.endswith("->") or wrapping.forced_a_break(above, text) else None

    def _is_inside(self, held: Line, line: Line) -> bool:
        """Whether a line that looks like a start is really a piece of the held call."""
        text = line.text.strip()
        if line.kind in (Kind.CALL, Kind.FENCE, Kind.ALONE) or text.strip(".") == "":
            return text == "..." and held.text.rstrip().endswith(("<unfinished", '"'))
        if not grammar.lacks_its_end(held.text.strip()):
            return False
        if line.kind is Kind.ELISION:
            return text.startswith(("...>", "...}", "...]", "...)", "..>"))
        return held.text.replace('\\"', "").count('"') % 2 == 1 and '"' in text

    def _divided(self, number: int, text: str) -> list[Line]:
        body = text.replace("\0", "").strip()
        head = grammar.HEAD.match(body)
        if head and grammar.is_surely_a_record(head):
            return [Line(number, text, Kind.CALL)]
        if inner := markup.strace_within(body):
            self.repairs += 1
            return [Line(number, f"{inner} " if text.endswith(" ") else inner, Kind.CALL)]
        is_quoted = self._held and self._held[0].kind is Kind.CALL and '"' in body
        pieces = (
            [text]
            if head or is_quoted
            else lost_newlines.log_records(text, in_paste=self._is_short)
        )
        lines = [Line(number, piece, kind_of(piece.replace("\0", "").strip())) for piece in pieces]
        if len(lines) == 1 and lines[0].kind is Kind.OTHER and not head:
            is_piece = self._held and grammar.lacks_its_end(self._held[-1].text.strip())
            if not is_piece and (calls := lost_newlines.calls_after_words(body)):
                return [Line(number, calls, Kind.CALL)]
        return lines
