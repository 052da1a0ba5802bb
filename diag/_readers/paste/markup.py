"""Takes off what surrounds a line: colour, quoting, markup and other programs' prefixes."""

import html
import re

from diag._model.notation import STRING_EVEN_IF_CUT
from diag._readers.strace.grammar import NOTICE, has_pid, record_head

_TERMINAL = re.compile(
    r"\x1b(?:\[[\d;?]{0,30}[A-Za-z]|\][^\x07\x1b]{0,200}\x07)|[\r\ufeff\u200b]|\^M$"
)
_TYPOGRAPHY = str.maketrans("\xa0\u201c\u201d", ' ""')
# A mail program's no-break spaces, not saved as Unicode. One alone after a word is a letter of it.
_PADDING = re.compile("(?<![a-z]{2})\ufffd+ |\ufffd{2,} ")
_ENTITY = re.compile(r"&(?:lt|gt|amp|quot|apos|nbsp|#\d{2,4}|#x[\da-fA-F]{2,4});")
_QUOTING = re.compile(r"(?:[ \t]{0,8}>){1,20} ?")
FENCE = re.compile(
    r"\s*(?:(?:`{3,}|~{3,})[\w+-]{0,15}|`|\{(?:code|noformat|quote)[^}]{0,60}\}|\[/?code\]"
    r"|(?:</?(?:pre|code|details|summary|blockquote|p|div)\b[^<>]{0,99}>)+)\s*"
)
_OPENER = re.compile(
    r"`{1,4}(?=[^`])|\{(?:code|noformat)[^}]{0,60}\}|(?:<(?:pre|code|p|div|details"
    r"|blockquote)\b[^<>]{0,99}>)+"
)
_CLOSER = re.compile(r"(?:`{1,4}|\{(?:code|noformat)\}|(?:</(?:pre|code|p|div)>|<br ?/?>){1,4})$")
_EMPHASIS = re.compile(
    r"^\[(?:[biu]|code|color=#?\w{1,20})\]|\[/(?:[biu]|code|color)\]$"
)  # a forum's
_MARKDOWN = re.compile(r"\\\\|\\([_*\[\]<>|#(){}~`+.!-])")
CONTAINER = re.compile(r"([a-z][\w.-]{1,60}) {1,30}\| (?!e?grep|tail|head|wc|less)")  # no pipeline
_LOGFMT = re.compile(
    r'(?:\w{1,30}=(?:"[^"]{0,99}"|[^" ]{1,99}) ){1,9}?(?:msg|message|log)="((?:[^"\\]|\\.)*)"'
)
# What a journal, a time-stamping filter or grep puts before a line of strace.
_PREFIX = re.compile(
    r"(?:.{0,80}? [\w.-]{1,40}\[\d{1,7}\]: |.{0,80}? [sl]trace: |\[(?: {0,6}\d{1,7}\.\d{6}"
    r"|pid [^\]]{1,12})\] "
    r"|\[?(?:\d{4}-\d\d-\d\d[T ]|[A-Z][a-z]{2} [ \d]\d )[\d:.,]{8,18}(?:Z|[+-][\d:]{4,5})?\]? "
    r"|(?:[A-Za-z./][\w./-]{0,200}?(?:\.(?P<tid>\d{2,7}))?:)?(?:\d{1,9}[:-])??(?=[\[a-z<+-]"
    r"|\d+[ .]|\d\d:\d\d:\d\d[. ]))",
    re.ASCII,
)


def bare(line: str) -> str:
    """The line as the program wrote it. Indentation and trailing spaces are kept."""
    if not line.isprintable():
        line = _TERMINAL.sub("", line)
    if "&" in line and _is_escaped(line):
        line = _ENTITY.sub(lambda entity: html.unescape(entity[0]), line)
    if not line.isascii():
        line = _PADDING.sub(lambda run: " " * len(run[0]), line).translate(_TYPOGRAPHY)
    if quoting := _QUOTING.match(line):
        line = line[quoting.end() :]
    if "\\" in line:
        line = _MARKDOWN.sub(lambda escape: escape[1] or escape[0], line)
    if " | " in line and (container := CONTAINER.match(line)):
        line = line[container.end() :]
    if line.startswith(("`", "{", "<")) or line.endswith(("`", "}", ">")):
        line = _without_markup(line)
    if line.startswith("[") or line.endswith("]"):
        line = _EMPHASIS.sub("", line) or line
    return line


def unquoted(line: str) -> str:
    """The line without colour and a mail's quoting."""
    line = line if line.isprintable() else _TERMINAL.sub("", line)
    return line[quoting.end() :] if (quoting := _QUOTING.match(line)) else line


def _is_escaped(line: str) -> bool:
    """Whether a web page wrote its entities. Those only inside strings are the program's data."""
    has_both_quotes = '"' in line and "&quot;" in line
    return not has_both_quotes and bool(_ENTITY.search(STRING_EVEN_IF_CUT.sub("", line)))


def _without_markup(line: str) -> str:
    if FENCE.fullmatch(line):
        return line
    opener, closer = _OPENER.match(line), _CLOSER.search(line[-40:])
    return line[opener.end() if opener else 0 : len(line) - (len(closer[0]) if closer else 0)]


def strace_within(text: str) -> str | None:
    """A line of strace that another program has wrapped in a line of its own."""
    if '="' in text and (logged := _LOGFMT.match(text)):
        inner, tid = re.sub(r"\\(.)", r"\1", logged[1]), None
    elif (prefix := _PREFIX.match(text)) and prefix.end():
        inner, tid = text[prefix.end() :].lstrip(), prefix["tid"]
    else:
        return None
    head = record_head(inner)
    if head and (head["event"] or " = " in inner or "<unf" in inner):
        return f"{tid} {inner}" if tid and not has_pid(head) else inner
    notice = NOTICE.match(inner)
    return inner if notice and notice["verb"] else None
