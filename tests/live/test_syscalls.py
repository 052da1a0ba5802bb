"""The tables of calls and architectures, and spelling from memory, which need no privileges."""

import ctypes
import os
import re
import struct
from functools import partial
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from diag._live.ebpf import protocol
from diag._live.proc import procfs
from diag._live.syscalls import SIGNATURES, call_in_progress, syscall_named
from diag._live.syscalls.architecture import ARCHITECTURES, native
from diag._live.syscalls.arguments import Raw
from diag._model.source import Source
from tests.support import require

X86_64, AARCH64 = ARCHITECTURES
SOURCE = Source("test", live=True)


@pytest.mark.parametrize(
    ("architecture", "header"),
    [(X86_64, "x86_64-linux-gnu/asm/unistd_64.h"), (AARCH64, "asm-generic/unistd.h")],
)
def test_numbers_are_those_of_the_kernels_headers(architecture, header):
    path = Path("/usr/include", header)
    require(path.exists(), path)
    defined = dict(re.findall(r"#define __NR_(\w+) (\d+)", path.read_text()))
    shared = defined.keys() & architecture.numbers.keys()
    assert len(shared) > 250
    assert all(architecture.numbers[name] == int(defined[name]) for name in shared)


def test_every_signature_is_of_a_real_call_and_fits_the_probe():
    for name in SIGNATURES:
        assert name in X86_64.numbers
        assert len(SIGNATURES[name]) <= 6
        assert len(syscall_named(name).copies) <= 2
    assert max(X86_64.names | AARCH64.names) < protocol.MOST_NUMBERS


WORDS = st.sampled_from([0, 1, 5, 2**31, 2**64 - 1]) | st.integers(0, 2**64 - 1)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(WORDS, min_size=6, max_size=6), st.integers(-5000, 5000), st.binary(max_size=500))
def test_no_arguments_that_a_target_can_pass_break_the_spelling(args, result, memory):
    for name in SIGNATURES:
        syscall = syscall_named(name)
        # The kernel copies a fixed size whole or not at all.
        copies = [
            memory.ljust(copy.unit, b"\0")[: copy.unit]
            if copy.unit > 1 and not copy.measure and memory
            else memory
            for _, copy in syscall.copies
        ]
        call = syscall.call(SOURCE, 1, 1, 0.0, Raw(args, result, (*copies, b"", b"")[:2]), 0.0)
        assert call.text.isascii()
        assert call.text.isprintable()


def in_progress(name, *args):
    require(native(), "x86-64 or aarch64")
    words = [each if isinstance(each, int) else ctypes.addressof(each) for each in args]
    read = partial(procfs.memory, os.getpid())
    return call_in_progress(SOURCE, 1, native().numbers[name], [*words, *[0] * 6][:6], read)


def test_a_blocked_call_is_spelled_from_memory():
    text = ctypes.create_string_buffer(b"/mnt/dead")
    assert in_progress("openat", -100 % 2**64, text, 0).path == "/mnt/dead"
    assert in_progress("write", 4, text, 4).data == b"/mnt"
    assert in_progress("read", 4, text, 4).data == b""
    vector = ctypes.create_string_buffer(struct.pack("=QQ", ctypes.addressof(text), 6))
    message = ctypes.create_string_buffer(struct.pack("=4Q", 0, 0, ctypes.addressof(vector), 1))
    assert (
        in_progress("writev", 4, vector, 1).data
        == in_progress("sendmsg", 4, message).data
        == b"/mnt/d"
    )
    polled = ctypes.create_string_buffer(struct.pack("=ihh", 7, 4, 0))
    assert in_progress("ppoll", polled, 1).awaited == {7: {"OUT"}}
    selected = ctypes.create_string_buffer(b"\x28", 128)
    assert in_progress("pselect6", 6, selected).awaited == {3: {"IN"}, 5: {"IN"}}
