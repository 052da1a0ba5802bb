"""elfutils' libdw through ctypes: unwinding by call frame information, and symbol tables."""

import ctypes
import os
import struct
from collections.abc import Mapping
from ctypes import CFUNCTYPE, POINTER, byref, c_bool, c_char_p, c_int, c_uint, c_uint64, c_void_p
from functools import cache

from diag._live.stacks.demangling import demangled
from diag._live.stacks.modules import Module
from diag._live.syscalls.architecture import native

DEEPEST = 32  # frames

_Word = POINTER(c_uint64)
_FindElf = CFUNCTYPE(c_int, c_void_p, c_void_p, c_char_p, c_uint64, c_void_p, c_void_p)
_FindDebugInfo = CFUNCTYPE(c_int)
_NextThread = CFUNCTYPE(c_int)
_GetThread = CFUNCTYPE(c_bool)
_ReadMemory = CFUNCTYPE(c_bool, c_void_p, c_uint64, _Word, c_void_p)
_SetRegisters = CFUNCTYPE(c_bool, c_void_p, c_void_p)
_TakeFrame = CFUNCTYPE(c_int, c_void_p, c_void_p)
_SIGNATURES = {
    "dwfl_begin": (c_void_p, c_void_p),
    "dwfl_end": (None, c_void_p),
    "dwfl_report_module": (c_void_p, c_void_p, c_char_p, c_uint64, c_uint64),
    "dwfl_report_end": (c_int, c_void_p, c_void_p, c_void_p),
    "dwfl_attach_state": (c_bool, c_void_p, c_void_p, c_int, c_void_p, c_void_p),
    "dwfl_getthread_frames": (c_int, c_void_p, c_int, _TakeFrame, c_void_p),
    "dwfl_thread_state_registers": (c_bool, c_void_p, c_int, c_uint, _Word),
    "dwfl_thread_state_register_pc": (None, c_void_p, c_uint64),
    "dwfl_frame_pc": (c_bool, c_void_p, _Word, POINTER(c_bool)),
    "dwfl_module_addrinfo": (c_char_p, c_void_p, c_uint64, _Word, *[c_void_p] * 4),
}
_ANY_THREAD = 1  # libdw never sees the process itself
_SYMBOL_SIZE = 2  # st_size, in the three words of an Elf64_Sym


@cache
def _library() -> ctypes.CDLL:
    library = ctypes.CDLL("libdw.so.1")
    for name, (result, *arguments) in _SIGNATURES.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, arguments
    return library


def available() -> bool:
    """Whether stacks can be unwound on this host."""
    try:
        _library()
    except (OSError, AttributeError):
        return False
    return native() is not None


class Session:
    """libdw's view of one address space. It reads the open files given, and nothing else."""

    def __init__(self, files: Mapping[Module, int]) -> None:
        self._dw = dw = _library()
        layout = native()
        assert layout
        self._layout = layout
        self._files = {module.start: fd for module, fd in files.items()}
        self._registers: tuple[int, ...] = ()
        self._stack = b""
        self._callbacks = (  # kept here, as C holds only their addresses
            _FindElf(self._find_elf),
            _FindDebugInfo(lambda: -1),  # libdw's own search would ask debuginfod servers
            _NextThread(lambda: 0),
            _GetThread(lambda: True),
            _ReadMemory(self._read_memory),
            _SetRegisters(self._set_registers),
        )
        addresses = [ctypes.cast(callback, c_void_p) for callback in self._callbacks]
        self._file_callbacks = (c_void_p * 4)(*addresses[:2])
        self._thread_callbacks = (c_void_p * 6)(*addresses[2:])
        self._dwfl = dw.dwfl_begin(self._file_callbacks)
        self._modules = {m: dw.dwfl_report_module(self._dwfl, b"", m.start, m.end) for m in files}
        dw.dwfl_report_end(self._dwfl, None, None)
        dw.dwfl_attach_state(self._dwfl, None, _ANY_THREAD, self._thread_callbacks, None)

    def close(self) -> None:
        self._dw.dwfl_end(self._dwfl)

    def function_at(self, module: Module, address: int) -> str | None:
        if module not in self._modules:
            return None
        offset, symbol = c_uint64(), (c_uint64 * 3)()
        name: bytes | None = self._dw.dwfl_module_addrinfo(
            self._modules[module], address, byref(offset), symbol, None, None, None
        )
        # In stripped code libdw offers the nearest label before the address, which is a stranger.
        if not name or offset.value >= symbol[_SYMBOL_SIZE]:
            return None
        return demangled(name.decode(errors="replace").partition("@")[0])

    def unwind(self, registers: bytes, stack: bytes) -> list[tuple[int, bool]]:
        """Each frame's address, innermost first, and whether it is one to return to."""
        self._registers = struct.unpack_from(f"{len(registers) // 8}Q", registers)
        if len(self._registers) <= max(self._layout.stack_pointer, self._layout.program_counter):
            return []
        self._stack = stack
        frames: list[tuple[int, bool]] = []

        def take(frame: int, _: int) -> int:
            address, interrupted = c_uint64(), c_bool()
            if not self._dw.dwfl_frame_pc(frame, byref(address), byref(interrupted)):
                return 1
            frames.append((address.value, not interrupted.value))
            return len(frames) >= DEEPEST

        self._dw.dwfl_getthread_frames(self._dwfl, _ANY_THREAD, _TakeFrame(take), None)
        self._stack = b""
        return frames

    def _find_elf(self, _module: int, _data: int, _name: bytes, start: int, *_: int) -> int:
        return os.dup(self._files[start])  # libdw closes it

    def _read_memory(
        self, _dwfl: int, address: int, word: "ctypes._Pointer[c_uint64]", _: int
    ) -> bool:
        offset = address - self._registers[self._layout.stack_pointer]
        if not 0 <= offset <= len(self._stack) - 8:
            return False
        word[0] = struct.unpack_from("Q", self._stack, offset)[0] & self._layout.address_mask
        return True

    def _set_registers(self, thread: int, _: int) -> bool:
        mask = self._layout.address_mask
        values = [self._registers[index] & mask for index in self._layout.by_dwarf_number]
        array = (c_uint64 * len(values))(*values)
        self._dw.dwfl_thread_state_register_pc(
            thread, self._registers[self._layout.program_counter]
        )
        return bool(self._dw.dwfl_thread_state_registers(thread, 0, len(values), array))
