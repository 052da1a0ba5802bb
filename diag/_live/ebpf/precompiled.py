"""Loads a probe that scripts/probes.py has compiled, with nothing but bpf(2)."""

import json
import math
import os
import struct
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from diag._live.ebpf import kernel
from diag._live.tracer import Unavailable

_INSTRUCTION = struct.Struct("<BBhi")  # operation, registers, offset, number
_CALL, _EXIT, _ADD, _SET, _COPY = 0x85, 0x95, 0x07, 0xB7, 0xBF
_IS_A_MAP = 1 << 4  # in place of the source register
_READ_USER = 112
# Before Linux 5.5, one helper reads both kinds of memory, and one reads strings.
_OLDER_HELPERS = {_READ_USER: 4, 113: 4, 114: 45}


def load(
    file: Path, sizes: Mapping[str, int], hooks: Sequence[str], maps: Sequence[str]
) -> list[int]:
    """The descriptors of the hooks' programs, and then of those maps."""
    probe = json.loads(file.read_bytes())
    helpers = {} if has_helper(_READ_USER) else _OLDER_HELPERS
    with ExitStack() as made:
        fds = {}
        for name, (kind, key_size, value_size, capacity) in probe["maps"].items():
            fds[name] = kernel.make_map(name, kind, key_size, value_size, _sum(capacity, sizes))
            made.callback(os.close, fds[name])
        for hook in hooks:
            program = probe["programs"][f"on_{hook}"]
            uses = {index: fds[name] for index, name in program["maps"]}
            fds[hook] = _loaded(f"on_{hook}", _linked(program["code"], uses, helpers))
            made.callback(os.close, fds[hook])
        return [os.dup(fds[name]) for name in (*hooks, *maps)]


def has_helper(number: int) -> bool:
    """Whether the kernel takes a program that reads eight bytes with it."""
    to_the_stack = (_COPY, 10 << 4 | 1, 0, 0), (_ADD, 1, 0, -8)
    size_and_address = (_SET, 2, 0, 8), (_SET, 3, 0, 0)
    steps = *to_the_stack, *size_and_address, (_CALL, 0, 0, number), (_EXIT, 0, 0, 0)
    with suppress(OSError):
        os.close(kernel.load_program("", b"".join(_INSTRUCTION.pack(*step) for step in steps)))
        return True
    return False


def _sum(text: str, sizes: Mapping[str, int]) -> int:
    """The value of a sum of products, such as "4096 * DAEMONS + 2"."""
    terms = (term.split("*") for term in text.replace(" ", "").split("+"))
    return sum(math.prod(sizes.get(each) or int(each) for each in term) for term in terms)


def _linked(code: str, maps: Mapping[int, int], helpers: Mapping[int, int]) -> bytes:
    """The instructions with a map's descriptor at each of those places, and other helpers."""
    linked = bytearray()
    for index, step in enumerate(_INSTRUCTION.iter_unpack(bytes.fromhex(code))):
        operation, registers, offset, number = step
        if index in maps:
            registers, number = registers | _IS_A_MAP, maps[index]
        elif operation == _CALL:
            number = helpers.get(number, number)
        linked += _INSTRUCTION.pack(operation, registers, offset, number)
    return bytes(linked)


def _loaded(name: str, code: bytes) -> int:
    try:
        return kernel.load_program(name, code)
    except OSError:
        if objection := kernel.objection_to(code):
            raise Unavailable(f"The kernel refuses the probe ({objection[:200]}).") from None
        raise
