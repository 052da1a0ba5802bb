"""Stand-ins for the hosts, domains and users that have been learned.

A host is known by its shape, the name without its numbers. The numbers stay, so that cn07 and
cn[01-10] become host-a07 and host-a[01-10], and the one is still within the other.
"""

import re
from collections.abc import Iterator
from string import ascii_lowercase, digits

from diag._daemons import profiles
from diag._model.dns import LONGEST_LABEL
from diag._redaction.messages import Role, role_of
from diag._redaction.places import is_in_system_path, name_belongs
from diag._redaction.words import CERTAIN_ENDINGS, LIKELY_ENDINGS, ORDINARY, is_common, universal

RANGE = r"\[\d[\d,-]{0,20000}\]"
NAME = rf"[A-Za-z0-9](?:[\w.-]|{RANGE}){{0,250}}"
MOST_PARTS = 8  # of one name
DISTINCTIVE = 5  # letters; a shorter name turns up in other words by chance
LONGEST_PROBED = 2000  # characters of a text in which each name's role is asked

_NAME = re.compile(NAME, re.ASCII)
_TOKEN = re.compile(rf"(?<![^\W_])(?<!\\){NAME}")
_MOMENT = re.compile(r"\d{4}-\d\d-\d\dT\d")
_SEPARATOR = re.compile(r"([._-])(?![\d,-]*\])")
_NUMBER = re.compile(rf"(?:\d|{RANGE})+")
_STAND_IN = re.compile(r"(?:host|domain|user|folder)-[a-z]{1,4}(?![a-z])")
_BINARY = re.compile(r"[\0-\x08\x0e-\x1a\x1c-\x1f]")
_LAST_WORD = re.compile(r"(?<![\w.-])[\w.-]{2,250}(?:\[[\d,-]*)?$")
# Not a part of the name of a program or a function, such as get_head, nor of a stand-in.
_UNJOINED_WORD = re.compile(rf"{_STAND_IN.pattern}|(?<!\w)[A-Za-z]+(?!\w)")
_START_OF_PART = re.compile(r"(?<![A-Za-z])[A-Za-z]")


class Names:
    def __init__(self) -> None:
        self._hosts: dict[str, str] = {}  # by shape
        self._users: dict[str, str] = {}
        self._labels: dict[str, str] = {}
        self._domains: set[str] = set()
        self._sure_words: set[str] = set()  # ordinary words that are hosts beyond doubt
        self._beginnings: set[str] = set()

    def __len__(self) -> int:
        tables = (self._hosts, self._users, self._labels, self._domains, self._sure_words)
        return sum(map(len, tables))

    def learn_host(self, name: str, *, is_sure: bool = True) -> None:
        """Learn a name, short or full, or a list or range of them."""
        for found in _NAME.findall(name):
            if _MOMENT.match(found):  # a drain is signed user@time
                continue
            host, _, domain = found.lower().strip("._-").partition(".")
            if not re.search("[a-z]", host):  # an address, or the number of a job
                if re.search("[a-z]", domain) and not domain.endswith(".arpa"):
                    self.learn_host(domain, is_sure=is_sure)
                continue
            host = re.sub(r"^\d{1,2}(?=[a-z]{3})", "", host)  # a wire format's length
            if domain in CERTAIN_ENDINGS:
                domain = f"{host}.{domain}"
            elif host not in universal() or domain:
                self._enrol(self._hosts, "host", _shape(host), host)
                if is_sure and host in ORDINARY:
                    self._sure_words.add(host)
            self.learn_domain(domain)

    def learn_domain(self, name: str) -> None:
        labels = list(filter(None, name.lower().split(".")))
        for start, label in enumerate(labels):
            is_last = start == len(labels) - 1
            is_ending = is_last and (label in LIKELY_ENDINGS or label in universal())
            if not is_ending and label not in CERTAIN_ENDINGS:
                self._enrol(self._labels, "domain", label, label)
            if not is_last:
                self._domains.add(".".join(labels[start:]))

    def learn_user(self, name: str) -> None:
        is_name = _NAME.fullmatch(name) and not re.fullmatch(r"(?:slot)?[\d_]+", name)
        if is_name and name.lower() not in universal():
            self._enrol(self._users, "user", name.lower(), name)

    def _enrol(self, stand_ins: dict[str, str], kind: str, key: str, name: str) -> None:
        if key not in stand_ins and may_be_private(name):
            stand_ins[key] = f"{kind}-{letters(len(stand_ins))}"
            self._beginnings.update(key[:end] for end in range(2, len(key) + 1))

    def replace(self, text: str, *, is_evidence: bool = False) -> str:
        """The text with stand-ins. A host named by an ordinary word goes from all evidence, but
        from diag's own prose only where a name belongs: `head` is also a command."""
        replaced = _TOKEN.sub(lambda found: self._token(found, is_evidence), text)
        return _TOKEN.sub(self._glued, replaced) if _BINARY.search(text) else replaced

    def without_begun_name(self, text: str) -> str:
        """The text without its last letters, if a known name begins with them."""
        word = _LAST_WORD.search(text)
        if not word or _STAND_IN.search(word[0]):
            return text
        for part in _START_OF_PART.finditer(text, word.start()):
            if _shape(text[part.start() :].partition("[")[0]) in self._beginnings:
                return text[: part.start()]
        return text

    def _token(self, found: re.Match[str], is_evidence: bool) -> str:
        token, text = found[0], found.string
        if token.isdigit():
            return token
        parts = _SEPARATOR.split(token)
        if token.isupper() and "_" in token and not self._knows(token.lower()):  # a constant
            return "".join(self._distinctive(part) or part for part in parts)
        word = token.rstrip(".")
        lower, span = word.lower(), (found.start(), found.start() + len(word))
        is_known = word.isalpha() and self._knows(lower)
        is_sure = is_evidence and not self._sure_words.isdisjoint(re.split("[.-]", lower))
        if not is_known and not is_sure:
            return "".join(self._replaced(parts, False))
        role = role_of(text, *span) if len(text) <= LONGEST_PROBED else Role.OTHER
        if role is Role.WORDING:
            return token
        belongs = role is Role.NAME or (word == lower and name_belongs(text, *span))
        replaced = "".join(self._replaced(parts, belongs))
        if is_sure and not is_in_system_path(text, found.start()):
            return _UNJOINED_WORD.sub(self._sure_word, replaced)
        return replaced

    def _sure_word(self, found: re.Match[str]) -> str:
        is_sure = found[0].lower() in self._sure_words
        return (is_sure and self._known(found[0])) or found[0]

    def _glued(self, found: re.Match[str]) -> str:
        """A token of binary data with stand-ins. There a name may begin or end anywhere."""
        token = found[0]
        for start in range(len(token)):
            if token[start : start + 2].lower() not in self._beginnings:
                continue
            for end in range(min(len(token), start + LONGEST_LABEL), start, -1):
                if stand_in := self._distinctive(token[start:end]):
                    return f"{token[:start]}-{stand_in}-{_TOKEN.sub(self._glued, token[end:])}"
        return token

    def _distinctive(self, name: str) -> str | None:
        """The stand-in of a name that is not likely to be anything else."""
        return None if len(name) < DISTINCTIVE or is_common(name.lower()) else self._known(name)

    def _known(self, name: str) -> str | None:
        if host := self._hosts.get(_shape(name)):
            return host + "-".join(_NUMBER.findall(name))
        return self._users.get(name.lower())

    def _replaced(self, parts: list[str], belongs: bool) -> Iterator[str]:
        """The parts with stand-ins, for the longest names first. Odd places hold separators."""
        start, after_host = 0, False
        while start < len(parts):
            ends = range(min(len(parts), start + 2 * MOST_PARTS - 1), start, -2)
            for end in ends:
                name, rest = "".join(parts[start:end]), "".join(parts[end:])
                is_whole = belongs and not start and not rest.strip(".")
                if stand_in := self._stand_in(name, rest, is_whole, after_host):
                    break
            yield from (stand_in or name, *parts[end : end + 1])
            after_host = bool(stand_in) and parts[end : end + 1] == ["."]
            start = end + 1

    def _stand_in(self, name: str, rest: str, belongs: bool, after_host: bool) -> str | None:
        lower = name.lower()
        if _STAND_IN.match(name) and "." not in name:
            return name
        if lower in self._domains:
            return ".".join(self._labels.get(label, label) for label in lower.split("."))
        if after_host and (label := self._label_begun(lower)):
            return label
        if is_common(lower) or len(lower) < 2:
            in_domain = rest[:1] == "." and self._label_begun(rest[1:].partition(".")[0].lower())
            if not (in_domain or (belongs and lower not in universal())):
                return None
        if name[:1].isdigit() and self._knows(lower.lstrip(digits)):
            bare = name.lstrip(digits)  # a wire format may put a length before each string
            return name.removesuffix(bare) + (self._stand_in(bare, rest, belongs, False) or bare)
        stem = name.rstrip(digits)
        if (known := self._known(name)) or stem == name:
            return known
        numbered = self._distinctive(stem)
        return numbered and f"{numbered}-{name.removeprefix(stem)}"

    def is_host(self, word: str) -> bool:
        """Whether it is a host's name or stand-in, whatever its numbers are."""
        shape = _shape(word)
        return shape in self._hosts or bool(_STAND_IN.fullmatch(shape.removesuffix("#")))

    def _knows(self, name: str) -> bool:
        return name in self._users or _shape(name) in self._hosts

    def _label_begun(self, text: str) -> str | None:
        """The stand-in of a label that begins so: tracers and daemons cut names short."""
        if text in self._labels or len(text) < 2 or text in ORDINARY:
            return self._labels.get(text)
        return next((new for old, new in self._labels.items() if old.startswith(text)), None)


def may_be_private(name: str) -> bool:
    """False for a stand-in, and for the name of a daemon, after which hosts get named."""
    is_daemon = name in (profile.name for profile in profiles())
    return not (is_daemon or _STAND_IN.match(name) or "localhost" in name)


def letters(number: int) -> str:
    """a to z, then aa: digits would run into a host's own."""
    return (letters(number // 26 - 1) if number >= 26 else "") + ascii_lowercase[number % 26]


def _shape(name: str) -> str:
    """The name in lower case, with # for each number or range."""
    return _NUMBER.sub("#", name.lower())
