"""What a check takes from the kernel's messages and from the mounts."""

import errno
import os

import pytest

from diag._check import kernel_log, network_mounts
from diag._check.kernel_log import mentions
from diag._live.proc import timeouts
from diag._model.logs import LogLine
from diag._model.source import Source


@pytest.mark.parametrize(
    ("killed", "daemon", "is_its"),
    [("slurmd", "slurmd", True), ("slurmdbd", "slurmd", False), ("condor_collecto", "condor_collector", True)],
)  # fmt: skip
def test_a_kernel_line_is_about_a_daemon_only_by_its_whole_name(killed, daemon, is_its):
    message = f"Out of memory: Killed process 9 ({killed})"
    assert mentions(LogLine(Source("dmesg"), 1, None, message, "syslog", message), daemon) == is_its


def test_a_mount_that_no_child_could_ask_is_not_called_silent(monkeypatch):
    def refuse():
        raise OSError(errno.ENOMEM, "Cannot allocate memory")

    root = next(each for each in network_mounts.mounted("self") if each.path == "/")
    monkeypatch.setattr(network_mounts, "mounted", lambda _: [root])
    monkeypatch.setattr(network_mounts, "is_remote", lambda _: True)
    assert list(network_mounts.network_mounts(Source("mounts"))) == []
    monkeypatch.setattr(timeouts, "fork", refuse)
    (remark,) = network_mounts.network_mounts(Source("mounts"))
    assert remark.text == "1 of the 1 network file systems were not tried."


def test_of_a_large_buffer_the_newest_messages_are_kept(monkeypatch):
    entries = (f"3,{n},{n},-;message {n}\n".encode() for n in range(kernel_log.MOST_KEPT + 5))
    monkeypatch.setattr(kernel_log, "DEVICE", os.devnull)
    monkeypatch.setattr(kernel_log, "_next_entry", lambda _: next(entries, b""))
    lines = kernel_log.kernel_lines("cn1")
    assert (lines[0].message, len(lines)) == ("message 5", kernel_log.MOST_KEPT)
