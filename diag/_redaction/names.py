"""Stand-ins for the hosts, domains and users that have been learned.

A host is known by its shape, the name without its numbers. The numbers stay, so that cn07 and
cn[01-10] become host-a07 and host-a[01-10], and the one is still within the other.
"""

import re
from collections.abc import Iterator
from string import ascii_lowercase, digits

from diag._daemons import profiles
from diag._redaction.words import CERTAIN_ENDINGS, LIKELY_ENDINGS, ORDINARY, UNIVERSAL

RANGE = r"\[\d[\d,-]{0,20000}\]"
NAME = rf"[A-Za-z0-9](?:[\w.-]|{RANGE}){{0,250}}"
MOST_PARTS = 8  # of one name

_NAME = re.compile(NAME, re.ASCII)
_TOKEN = re.compile(rf"(?<![^\W_])(?<!\\){NAME}")
_SEPARATOR = re.compile(r"([._-])(?![\d,-]*\])")
_NUMBER = re.compile(rf"(?:\d|{RANGE})+")
_STAND_IN = re.compile(r"(?:host|domain|user)-[a-z]{1,4}(?![a-z])")
_NAME_BELONGS_AFTER = re.compile(
    r"(?:[@=]|= |://|/home/|\b(?:[Hh]ost|[Nn]ode|server|[Uu]ser|ssh) |\d\d:\d\d:\d\d "
    r"""|\w\.\w+\s+(?=$))["']?$"""
)
_KEPT_LABELS = CERTAIN_ENDINGS | LIKELY_ENDINGS | UNIVERSAL


class Names:
    def __init__(self) -> None:
        self._hosts: dict[str, str] = {}  # by shape
        self._users: dict[str, str] = {}
        self._labels: dict[str, str] = {}
        self._domains: set[str] = set()

    def __len__(self) -> int:
        return len(self._hosts) + len(self._users) + len(self._labels) + len(self._domains)

    def learn_host(self, name: str) -> None:
        """Takes a name, short or full, or a list or range of them."""
        for found in _NAME.findall(name):
            host, _, domain = found.lower().strip("._-").partition(".")
            if not re.search("[a-z]", host):  # an address, or the number of a job
                if re.search("[a-z]", domain) and not domain.endswith(".arpa"):
                    self.learn_host(domain)
                continue
            host = re.sub(r"^\d{1,2}(?=[a-z]{3})", "", host)
            if domain in CERTAIN_ENDINGS:
                domain = f"{host}.{domain}"
            elif host not in UNIVERSAL or domain:
                _enrol(self._hosts, "host", _NUMBER.sub("#", host), host)
            self.learn_domain(domain)

    def learn_domain(self, name: str) -> None:
        labels = list(filter(None, name.lower().split(".")))
        for start, label in enumerate(labels):
            if label not in (CERTAIN_ENDINGS if start < len(labels) - 1 else _KEPT_LABELS):
                _enrol(self._labels, "domain", label, label)
            if start < len(labels) - 1:
                self._domains.add(".".join(labels[start:]))

    def learn_user(self, name: str) -> None:
        is_name = _NAME.fullmatch(name) and not re.fullmatch(r"(?:slot)?[\d_]+", name)
        if is_name and name.lower() not in UNIVERSAL:
            _enrol(self._users, "user", name.lower(), name)

    def replace(self, text: str) -> str:
        return _TOKEN.sub(self._token, text)

    def _token(self, found: re.Match[str]) -> str:
        token, text = found[0], found.string
        if token.isdigit() or (token.isupper() and "_" in token):  # a constant or a setting
            return token
        start, end = found.span()
        belongs = (
            len(token) == len(text)
            or _NAME_BELONGS_AFTER.search(text, max(0, start - 12), start) is not None
            or re.match(r"@|:\d", text[end : end + 2]) is not None
        )
        return "".join(self._replaced(_SEPARATOR.split(token), belongs))

    def _replaced(self, parts: list[str], belongs: bool) -> Iterator[str]:
        """`parts` has a separator at each odd place. The longest known name wins."""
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
        if lower in ORDINARY or lower in UNIVERSAL or len(lower) < 2:
            in_domain = rest[:1] == "." and self._label_begun(rest[1:].partition(".")[0].lower())
            if not (in_domain or (belongs and name == lower and lower not in UNIVERSAL)):
                return None
        if name[:1].isdigit() and self._knows(lower.lstrip(digits)):
            bare = name.lstrip(digits)  # PBS puts a length before each string
            return name.removesuffix(bare) + (self._stand_in(bare, rest, belongs, False) or bare)
        if host := self._hosts.get(_NUMBER.sub("#", lower)):
            return host + "-".join(_NUMBER.findall(name))
        return self._users.get(lower)

    def _knows(self, name: str) -> bool:
        return name in self._users or _NUMBER.sub("#", name) in self._hosts

    def _label_begun(self, text: str) -> str | None:
        """strace and Torque both cut names short."""
        if text in self._labels or len(text) < 2 or text in ORDINARY:
            return self._labels.get(text)
        return next((new for old, new in self._labels.items() if old.startswith(text)), None)


def _enrol(stand_ins: dict[str, str], kind: str, key: str, name: str) -> None:
    if key in stand_ins or _STAND_IN.match(name) or "localhost" in name:
        return
    if name not in (profile.name for profile in profiles()):  # hosts get named after their daemon
        stand_ins[key] = f"{kind}-{_letters(len(stand_ins))}"


def _letters(number: int) -> str:
    """a to z, then aa: digits would run into a host's own."""
    return (_letters(number // 26 - 1) if number >= 26 else "") + ascii_lowercase[number % 26]
