"""Finds secrets in text: credentials, tokens, passwords, keys, job scripts and environments."""

import re
from collections.abc import Iterator

HIDDEN = "[hidden]"

_SECRET_NAME = r"""
    (?:pass(?:word|wd|phrase)|(?<!by)pass|[a-z_]pwd|(?:bind|root)pw|secret|token|authtok|jwt|cookie
    |(?:api|access|private|secret|session|shared|signing|auth|crypto)[_-]?key
    |claim_?ids?|claim_?id_?list|capability|transfer_?key|session_?id|\bsid|private_inherit
    |(?P<vague>[a-z0-9]_(?:key|credentials?|creds)|\bcredentials))"""
_QUOTED = r"""\\?"(?P<quoted>[^"\n]+)|'(?P<single>[^'\n]+)"""
_BARE = r"""[^\s"'\0]"""
_VALUE = rf"(?:{_QUOTED}|(?P<bare>{_BARE}+))"
_CREDENTIALS = {
    r"MUNGE:(?P<credential>[A-Za-z0-9+/=]+)": "munge:",
    r"(?P<jwt>\beyJ[\w-]{8,}(?:\.[\w-]*){0,2})": "eyj",
    r"(?s)-----BEGIN[ A-Z0-9]{0,30}PRIVATE[ A-Z]{0,20}-----(?P<key>.+)": "-begin",
    r"(?i)authorization:\ *(?P<header>[^\r\n\0]+)": "authorization:",
    r"(?i)\bbearer\ +(?P<bearer>[\w.~+/=-]{8,})": "bearer",
    r"://[^\s/:@]{0,100}:(?P<in_url>[^\s/@]{1,200})@": "://",
    r"""\b(?P<issued>(?:gh[pos]_|github_pat_|glpat-|xox[abprs]-|hf_|hvs\.|sk-)[\w-]{16,}
        |A[KS]IA[A-Z0-9]{16})""": "ghp_ gho_ ghs_ pat_ pat- xox hf_ hvs. sk- akia asia",
    r"(?P<crypt>\$(?:[156y]|2[aby])\$[\w./$=]{12,})": "$",
    # HTCondor: a claim id follows the address of a startd; a session id is host:pid:time:number.
    r">\#\d{9,10}\#(?P<claim>\d+\#[^\s\0]*)": ">#",
    r"(?<=[\w>]):(?P<session>\d{1,8}:\d{9,10}:\d+)": ":",
    r"SessionKey:(?P<inherited>[^\s\0]+)": "sessionkey:",
}
_NAMED = {
    rf"""(?i){_SECRET_NAME}(?:["']?\ *=|["']:)\ *(?:{_QUOTED}|(?P<begun>{_BARE}))""": (
        "pass pw secret tok jwt cookie key claim capability session sid inherit cred"
    ),
    r"""(?i)\b(?:password|passphrase|secret|cookie|[a-z]+-(?:token|key))
        :\ +(?P<field>[^\r\n\0]+)""": "password: passphrase: secret: cookie: token: key:",
    r"(?i)\b(?:bindpw|rootpw|identified\ by)\s+(?P<directive>[^\s\0]+)": "pw identified",
    r"""(?i)(?<![\w-])--?(?:[a-z]+-){0,2}(?:password|passwd|token|secret)
        (?:[\ \0]+|",\ ")(?P<option>[^\s\0"]+)""": "-pass -token -secret",
    r"""\b(?:mysql|mariadb)\w{0,9}[\ \0"].{0,200}?(?<=[\ \0"])
        -p(?P<attached>[^\s\0"]+)""": "mysql mariadb",
}
# Short options mean a password only to the program that they are given to.
_PASSWORD_OPTIONS = {
    "sshpass": "-p",
    "ipmitool": "-[Pk]",
    "ipmipower ipmiconsole ipmi-sensors ipmi-sel ipmi-chassis racadm": "-p",
    "ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami ldappasswd": "-w",
    "redis-cli": "-a",
    "condor_store_cred": "-p",
}
_GAP = r"""(?:[\ \0]+|",\ ")"""  # between two arguments: in a shell, in /proc or in strace
_ARGUMENTS = r"""(?:[\ \0"][^\n;|]{0,300}?)??[\ \0"]"""
_AS_OPTIONS = {
    rf"\b(?:{programs.replace(' ', '|')}){_ARGUMENTS}{option}{_GAP}?{_VALUE}": programs
    for programs, option in _PASSWORD_OPTIONS.items()
} | {
    rf"""\bcurl{_ARGUMENTS}(?:-[a-zA-Z]{{0,4}}[uU]|--(?:proxy-)?user){_GAP}?
        ["']?[^\s\0:"]{{0,100}}:(?P<after_user>[^\s\0"']+)""": "curl",
}
_OF_JOBS = {
    r"(?s)\#!\ ?/[\w/.-]{1,100}[^\n]{0,100}\n(?P<script>.+)": "#!",
    r"\b(?:Env(?:ironment)?\ =\ |Variable_List\ ?[=>]\ ?)(?P<attribute>[^\n\0]+)": "env variable_",
    r"""--export=(?P<exported>[^\s\0"=]{0,200}=[^\s\0"]*)""": "--export",
    r"""--wrap(?:[=\ \0]|",\ ")["']?(?P<wrapped>[^\0"]+)""": "--wrap",
    r"(?s)\b[A-Z_][A-Z0-9_]{1,60}=(?P<block>[^\0]{0,999}\0.{0,4}?[A-Za-z_]\w{0,60}=.*)": "\0",
}
# A pattern is compiled and tried only if the text has one of the hints that it maps to.
_PATTERNS = [
    (pattern, hints.split())
    for pattern, hints in (_CREDENTIALS | _NAMED | _AS_OPTIONS | _OF_JOBS).items()
]
# What stands where a secret would, and tells an administrator something.
_NO_SECRET = re.compile(
    r"(?is)\[hidden\]\W*|(?:yes|no|true|false|\(?null|none|0|\*+)\W*|/(?:etc|var|run|opt)/\S*"
    r"|(?:/[\w.-]+){2,}\.[a-z]{2,6}\W*"
)
_SHORT_NUMBER = r"\d{1,6}(?:\.\d{1,6})?"
_AMOUNT = re.compile(rf"{_SHORT_NUMBER}(?:[,;.)\]}}]*|/.*\.\w+)")  # alone, or as a relative path
_PATH_BEFORE = re.compile(r"""(?<![^\s"'\0=<(\[])(?!//)[^\s"'\0?&;,:]*/[^\s"'\0?&;,:/]*$""")
_VALUE_IN_PATH = re.compile(rf"(?!{_SHORT_NUMBER}(?![A-Za-z0-9]))(?:(?![/>]){_BARE})+")
_REST_OF_WORD = re.compile(f"{_BARE}*")
_PASSWORD = re.compile(r"(?i)pass|.?pw|bind|root")
LONGEST_PATH = 1024  # that is looked back over


def secrets_in(text: str) -> Iterator[tuple[int, int]]:
    """Where the secrets begin and end, in order and without overlap."""
    lower = text.lower()
    spans = [
        span
        for pattern, hints in _PATTERNS
        if any(map(lower.__contains__, hints))
        for span in _spans(re.compile(pattern, re.VERBOSE), text)
    ]
    reached = 0
    for start, end in sorted(spans):
        if end > reached:
            yield max(start, reached), end
            reached = end


def _spans(pattern: re.Pattern[str], text: str) -> Iterator[tuple[int, int]]:
    position = 0
    while (found := pattern.search(text, position)) and found.lastgroup:
        (start, end), position = found.span(found.lastgroup), found.end()
        if found.lastgroup == "begun":
            position = end = _end_of_named_value(found)
        if start < end and not _NO_SECRET.fullmatch(text, start, end):
            yield start, end


def _end_of_named_value(found: re.Match[str]) -> int:
    """Where the secret in name=value ends, which is where it starts if there is none."""
    text, start = found.string, found.start("begun")
    if _PATH_BEFORE.search(text, max(0, found.start() - LONGEST_PATH), found.start()):
        value = None if found["vague"] else _VALUE_IN_PATH.match(text, start)
    else:
        value = _REST_OF_WORD.match(text, start)
        if value and _AMOUNT.fullmatch(value[0]) and not _PASSWORD.match(found[0]):
            return start
    return value.end() if value else start


def without_secrets(text: str) -> str:
    for start, end in reversed(list(secrets_in(text))):
        text = f"{text[:start]}{HIDDEN}{text[end:]}"
    return text
