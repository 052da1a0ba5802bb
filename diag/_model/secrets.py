"""Finds secrets in text: credentials, tokens, passwords, keys, job scripts and environments."""

import re
from collections.abc import Iterator
from functools import cache

HIDDEN = "[hidden]"

_SECRET_NAME = r"""
    (?:pass(?:word|wd|phrase)|(?<!by)pass|[a-z_]pwd|(?:bind|root)pw|secret|token|authtok|jwt|cookie
    |(?:api|access|private|secret|session|shared|signing|auth|crypto)[_-]?key
    |claim_?ids?|claim_?id_?list|capability|transfer_?key|session_?id|\bsid|private_inherit)"""
_VALUE = r"""(?:\\?"(?P<quoted>[^"\n]+)|'(?P<single>[^'\n]+)|(?P<bare>[^\s"'\0]+))"""
_PATTERNS = (
    r"MUNGE:(?P<credential>[A-Za-z0-9+/=]+)",
    r"(?P<jwt>\beyJ[\w-]{8,}(?:\.[\w-]*){0,2})",
    r"(?s)-----BEGIN[ A-Z0-9]{0,30}PRIVATE[ A-Z]{0,20}-----(?P<key>.+)",
    r"(?i)authorization:\ *(?P<header>[^\r\n\0]+)",
    r"(?i)\bbearer\ +(?P<bearer>[\w.~+/=-]{8,})",
    r"://[^\s/:@]{0,100}:(?P<in_url>[^\s/@]{1,200})@",
    r"""\b(?P<issued>(?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|hf_|hvs\.|sk-)[\w-]{16,}
        |A[KS]IA[A-Z0-9]{16})""",
    r"(?P<crypt>\$(?:[156y]|2[aby])\$[\w./$=]{12,})",
    # HTCondor: a claim id follows the address of a startd; a session id is host:pid:time:number.
    r"(?:>|\A)\#\d{9,10}\#(?P<claim>\d+\#[^\s\0]*)",
    r"(?<=[\w>]):(?P<session>\d{1,8}:\d{9,10}:\d+)",
    r"\b(?:SessionKey|FamilySessionKey):(?P<inherited>[^\s\0]+)",
    rf"""(?i){_SECRET_NAME}["']?\ *=\ *{_VALUE}""",
    rf"""(?i){_SECRET_NAME}["']:\ *{_VALUE}""",
    r"(?i)\b(?:password|passphrase|secret|cookie|[a-z]+-(?:token|key)):\ +(?P<field>[^\r\n\0]+)",
    r"(?i)\b(?:bindpw|rootpw|identified\ by)\s+(?P<directive>[^\s\0]+)",
    r"""(?i)(?<![\w-])--?(?:[a-z]+-){0,2}(?:password|passwd|token|secret)
        (?:[\ \0]+|",\ ")(?P<option>[^\s\0"]+)""",
    r"""\b(?:mysql|mariadb)\w{0,9}[\ \0"].{0,200}?(?<=[\ \0"])-p(?P<attached>[^\s\0"]+)""",
    # Jobs: a script, and an environment as an attribute or as a run of assignments.
    r"(?s)\#!\ ?/[\w/.-]{1,100}[^\n]{0,100}\n(?P<script>.+)",
    r"(?i)\b(?:Env(?:ironment)?\ =\ |Variable_List\ ?[=>]\ ?)(?P<attribute>[^\n\0]+)",
    r"""--export=(?P<exported>[^\s\0"=]{0,200}=[^\s\0"]*)""",
    r"""--wrap(?:[=\ \0]|",\ ")["']?(?P<wrapped>[^\0"]+)""",
    r"(?s)\b[A-Z_][A-Z0-9_]{1,60}=(?P<environment>[^\0]{0,999}\0.{0,4}?[A-Za-z_]\w{0,60}=.*)",
)
# What stands where a secret would, and tells an administrator something.
_NO_SECRET = re.compile(
    r"(?is)\[hidden\]\W*|(?:yes|no|true|false|\(?null|none|0|\*+)\W*|/(?:etc|var|run|opt)/\S*"
)


@cache
def _patterns() -> list[re.Pattern[str]]:
    return [re.compile(pattern, re.VERBOSE) for pattern in _PATTERNS]


def secrets_in(text: str) -> Iterator[tuple[int, int]]:
    """Where the secrets begin and end, in order and without overlap."""
    spans = [
        found.span(found.lastgroup)
        for pattern in _patterns()
        for found in pattern.finditer(text)
        if found.lastgroup and not _NO_SECRET.fullmatch(found[found.lastgroup])
    ]
    reached = 0
    for start, end in sorted(spans):
        if end > reached:
            yield max(start, reached), end
            reached = end


def without_secrets(text: str) -> str:
    for start, end in reversed(list(secrets_in(text))):
        text = f"{text[:start]}{HIDDEN}{text[end:]}"
    return text
