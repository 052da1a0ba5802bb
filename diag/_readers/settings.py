"""Configuration files: Slurm's, HTCondor's, PBS's and the resolver's."""

import re
from collections.abc import Iterable, Iterator

from diag._model.snapshots import Setting
from diag._model.source import Source

_ADDRESS = (
    r"(?:(?:[\dx]{1,3}\.){3}[\dx]{1,3}|[\da-fA-F]{0,4}:[\da-fA-F]{0,4}:[\da-fA-F:.]{0,39}(?:%\w+)?)"
)
_NAMES = r"[\w.-]+(?:[ \t]+[\w.-]+){0,40}"
_SOURCES = r"(?:files|dns|sss|ldap|nis|compat|db|systemd|resolve|myhostname|mdns\w*|winbind)\b"
_SYNTAX = {
    "hosts": rf"({_ADDRESS})[ \t]+({_NAMES})",
    "resolv": r"(nameserver|search|domain|options|sortlist)[ \t]+(.+)",
    "nsswitch": r"([a-z_]{3,16}):[ \t]*(.+)",
    "slurm": r"([A-Za-z]\w{1,60})(?:[ \t]*=[ \t]*|(?<=nclude)[ \t]+)(.*)",
    "htcondor": r"(use[ \t]+\w+|[A-Za-z_][\w.]{0,99})(?:[ \t]*=|(?<![ \t])[ \t]*:)[ \t]*(.*)",
    "pbs": r"(?:set (?:server|sched) )?(\$?\w[\w.]{0,60})(?:[ \t]*\+?=[ \t]*|[ \t]+)(.+)",
}
# With no file name to go by, only these mark a line as a setting of each format.
_TELLTALES = {
    "hosts": rf"(?!\d\d:\d\d:\d\d\s){_ADDRESS}[ \t]+[A-Za-z][\w.-]*(?:[ \t]+[\w.-]+){{0,2}}"
    r"(?:[ \t]+\w*[\d.-][\w.-]*){0,9}$",
    "resolv": rf"nameserver[ \t]+{_ADDRESS}$|(?:search|domain)(?:[ \t]+[\w-]+\.[\w.-]*\w)+$"
    r"|options[ \t]+(?:(?:timeout|attempts|ndots):\d|rotate|edns0|single-request)",
    "nsswitch": rf"[a-z_]{{3,16}}:[ \t]+{_SOURCES}(?:[ \t]+(?:[a-z_\d]+|\[[!\w= ]+\])){{0,9}}$",
    "slurm": r"(?i:(?:ClusterName|Slurm(?:ctld|d|User)\w*|Control(?:Machine|Addr)|(?:Node"
    r"|Partition)Name"
    r"|StateSaveLocation|Auth(?:Type|Info)|TreeWidth|MessageTimeout|Dbd\w+|AccountingStorage\w+"
    r"|Communication\w+|S(?:elect|cheduler)(?:Type|Param)\w*)[ \t]*=)(?!.*\b(?:Arch|AllocNodes)=)",
    "htcondor": r"(?:(?:CONDOR|COLLECTOR|SCHEDD|NEGOTIATOR|MASTER|STARTD|DAGMAN|SEC|ALLOW|NETWORK)_"
    r"[A-Z_\d]+|DAEMON_LIST|[A-Z]+_DOMAIN|(?:LOCAL|RELEASE)_DIR|NO_DNS)[ \t]*=|use [A-Z]+ ?: ?\w"
    r"|[A-Z]+(?:_[A-Z\d]+)+ = ",
    "pbs": r"\$(?:pbsserver|clienthost|logevent|usecp|restricted|loglevel)\s|PBS_(?:SERVER|HOME"
    r"|EXEC)="
    r"|set (?:server|sched) [\w.]+ \+?= ",
}
_TELLTALE = re.compile("|".join(f"(?P<{name}>{each})" for name, each in _TELLTALES.items()))
_COMMENT = re.compile(r"(?<![^ \t])#.*")
_SECRET = re.compile(r"(?i)pass(?:word)?$|secret$|token$")


def format_of(text: str) -> str | None:
    """The kind of configuration file to which a line plainly belongs."""
    found = _TELLTALE.match(_COMMENT.sub("", text).rstrip())
    return found.lastgroup if found else None


def setting(source: Source, number: int, text: str, format: str) -> Setting | None:
    """One line of a file of a known format."""
    found = re.fullmatch(_SYNTAX[format], _COMMENT.sub("", text).strip())
    if not found:
        return None
    name, value = found[1], found[2]
    if _SECRET.search(name):
        text, value = f"{name}=[hidden]", "[hidden]"
    return Setting(source=source, line=number, text=text, format=format, name=name, value=value)


def read_settings(source: Source, lines: Iterable[str], format: str) -> Iterator[Setting]:
    """A whole file: "slurm", "htcondor", "pbs", "resolv", "hosts" or "nsswitch"."""
    begun, first = "", 0
    for number, line in enumerate(lines, 1):
        text, first = begun + line.strip(), first if begun else number
        begun = text[:-1] if text.endswith("\\") else ""
        if not begun and (found := setting(source, first, text, format)):
            yield found
