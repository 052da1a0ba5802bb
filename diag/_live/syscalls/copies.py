"""Which memory an argument points to. The probe follows these plans, and so does `copied`."""

import struct
from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import NamedTuple

Memory = Callable[[int, int], bytes]  # from an address and a size; empty if it cannot be read
SET_BYTES = 128  # an fd_set


class From(IntEnum):
    NOWHERE = 0
    POINTER = 1
    STRING = 2
    FIRST_VECTOR = 3
    SECOND_VECTOR = 4
    MESSAGE_NAME = 5
    MESSAGE_DATA = 6
    SETS = 7  # select's three sets and its timeout


class Measure(IntEnum):
    """How many units there are. With the last three, there are none unless the call succeeded."""

    ONE = 0
    GIVEN = 1  # by the next argument, or by the vector or message
    UPDATED = 2  # the same, as the call left it
    POINTED = 3  # by what the next argument points to
    RESULT = 4


class Copy(NamedTuple):
    source: From = From.NOWHERE
    measure: Measure = Measure.ONE
    unit: int = 1  # bytes
    most: int = 256  # bytes


def copied(copy: Copy, index: int, args: Sequence[int], read: Memory) -> bytes:
    """What argument `index` of a call that is still in progress points to."""
    if copy.measure > Measure.GIVEN:
        return b""
    address, length = args[index], args[(index + 1) % len(args)] & 0xFFFFFFFF

    def pair(at: int) -> tuple[int, ...]:
        return struct.unpack("=QI", read(at, 12).ljust(12, b"\0"))

    match copy.source:
        case From.STRING:
            return read(address, 512)
        case From.SETS:
            sets = (read(at, SET_BYTES).ljust(SET_BYTES, b"\0") for at in args[1:4])
            return b"".join(sets) + read(args[4], 16).ljust(16, b"\0")
        case From.FIRST_VECTOR | From.MESSAGE_NAME:
            address, length = pair(address)
        case From.SECOND_VECTOR:
            address, length = pair(address + 16) if length > 1 else (0, 0)
        case From.MESSAGE_DATA:
            address, length = pair(pair(address + 16)[0])
    units = 1 if copy.measure is Measure.ONE else length
    return read(address, min(units * copy.unit, copy.most))
