"""Runs what diag prints in a real bash, where every program is a stub that records its call."""

import re
import subprocess

# No program can be found, and restricted mode lets no redirection write a file.
STUBS = r"""
command_not_found_handle() {
    printf '%s\0' "$#" "${@//$'\n'/$'\uffff'}" >&3  # with no newline it is one write
    case $1 in ssh) shift 2; eval "$*" ;; esac
    return 0
}
enable -n echo kill read ulimit
exec 3>&1 >/dev/null
PATH=/nonexistent
set -r
"""


def calls_of(command):
    """The argument lists that pasting `command` would run, sorted. ssh runs its command too."""
    run = subprocess.run(
        ["bash", "--norc", "-c", f'{STUBS}\neval "$1"', "bash", command],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        env={"PATH": "/usr/bin:/bin", "LC_ALL": "C.UTF-8"},
        cwd="/",
        timeout=60,
    )
    errors = re.sub(rb"\n(real|user|sys)\t.*", b"", run.stderr).strip()
    assert not errors, (command, errors)
    recorded = run.stdout.decode(errors="surrogateescape").replace("\uffff", "\n")
    words, calls = recorded.split("\0")[:-1], []
    while words:
        count = int(words.pop(0))
        calls.append(words[:count])
        del words[:count]
    return sorted(calls)


def commands_of(finding):
    """Its confirm commands, and the `commands` in its sentences."""
    sentences = (*finding.details, *finding.fix)
    return [*finding.confirm, *(c for text in sentences for c in re.findall("`([^`]+)`", text))]
