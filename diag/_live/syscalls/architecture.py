"""What differs between processors: registers, call numbers and the layout of a structure."""

import os
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from diag._model.syscalls import names_by_number


def rows_of(table: str) -> list[list[str]]:
    """The rows of one of this folder's data files, without blank lines and comments."""
    lines = Path(__file__).with_name(table).read_text(encoding="ascii").splitlines()
    return [line.split("\t") for line in lines if line and not line.startswith("#")]


@dataclass(frozen=True, kw_only=True)
class Architecture:
    """Registers are given as the index of their word in the kernel's struct pt_regs."""

    name: str
    words: int
    arguments: tuple[int, ...]
    number: int
    stack_pointer: int
    program_counter: int
    by_dwarf_number: tuple[int, ...]
    address_mask: int  # the other bits of a return address may hold its signature
    mode: int  # the register that tells a 32-bit task, by `mode_32_bit` under `mode_mask`
    mode_mask: int
    mode_32_bit: int
    epoll_event: str  # in the notation of `struct`

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {name: number for number, name in self.names.items()}

    @cached_property
    def names(self) -> dict[int, str]:
        return names_by_number(self.name)


ARCHITECTURES = (
    Architecture(
        name="x86_64",
        words=21,
        arguments=(14, 13, 12, 7, 9, 8),  # di, si, dx, r10, r8, r9
        number=15,  # orig_ax
        stack_pointer=19,
        program_counter=16,
        by_dwarf_number=(10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0, 16),
        address_mask=(1 << 64) - 1,
        mode=17,  # cs
        mode_mask=0xFFFF,
        mode_32_bit=0x23,
        epoll_event="=IQ",
    ),
    Architecture(
        name="aarch64",
        words=33,
        arguments=(34, 1, 2, 3, 4, 5),  # orig_x0, because the result overwrites x0
        number=35,  # syscallno
        stack_pointer=31,
        program_counter=32,
        by_dwarf_number=tuple(range(32)),
        address_mask=(1 << 48) - 1,
        mode=33,  # pstate
        mode_mask=0x10,
        mode_32_bit=0x10,
        epoll_event="=I4xQ",
    ),
)


@cache
def native() -> Architecture | None:
    return next((each for each in ARCHITECTURES if each.name == os.uname().machine), None)
