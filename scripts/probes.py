"""Compile every variant of the probe into the form that diag/_live/ebpf/precompiled.py loads."""

import io
import json
import re
import shutil
import struct
import subprocess
import sys
from itertools import product
from pathlib import Path

from elftools.elf.elffile import ELFFile

from diag._live.ebpf import protocol
from diag._live.ebpf.source import COMPILED, PROBES, ProbeSource
from diag._live.syscalls.architecture import ARCHITECTURES

# The first version of the instruction set is the one that every kernel takes.
CLANG = ("-target", "bpf", "-mcpu=v1", "-O2", "-nostdinc", "-fno-stack-protector")
METHOD = re.compile(r"\b(\w+)\.(lookup|update|insert|delete|ringbuf_output|perf_submit)\(")
MAP = struct.Struct("<3I52s")  # struct map in precompiled.h
INSTRUCTION_BYTES = 8


def compile_all(folder: Path) -> None:
    """Leave in the folder the present source's variants, and no others."""
    variants = {}
    for architecture, has_ring, in_container in product(ARCHITECTURES, *[(True, False)] * 2):
        source = protocol.source(architecture, has_ring=has_ring, in_container=in_container)
        variants[source.compiled.name] = json.dumps(contents_of(object_from(source)))
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for name, text in variants.items():
        (folder / name).write_text(text)


def object_from(source: ProbeSource) -> ELFFile:
    clang = shutil.which("clang-14") or shutil.which("clang")  # the tests' kernels take 14's code
    if not clang:
        sys.exit("Compiling the probe takes clang. Install your distribution's package of it.")
    headers = "-I", str(PROBES / "kernel/include"), "-include", str(PROBES / "precompiled.h")
    command = [clang, *CLANG, *headers, *source.flags, "-c", "-xc", "-", "-o", "-"]
    text = METHOD.sub(r"map_\2(&\1, ", source.text).encode()
    made = subprocess.run(command, input=text, stdout=subprocess.PIPE, check=True)
    return ELFFile(io.BytesIO(made.stdout))


def contents_of(file: ELFFile) -> dict[str, object]:
    """The maps, and each program's code with the places at which it names one."""
    symbols = list(file.get_section_by_name(".symtab").iter_symbols())
    uses = [
        (each["r_offset"], symbols[each["r_info_sym"]].name)
        for each in file.get_section_by_name(".rel.text").iter_relocations()
    ]
    maps, programs = {}, {}
    for symbol in (each for each in symbols if each["st_info"]["bind"] == "STB_GLOBAL"):
        section, start = file.get_section(symbol["st_shndx"]), symbol["st_value"]
        data = section.data()[start : start + symbol["st_size"]]
        if section.name == "maps":
            *numbers, capacity = MAP.unpack(data)
            maps[symbol.name] = [*numbers, capacity.rstrip(b"\0").decode()]
        else:
            own = [(at - start, name) for at, name in uses if start <= at < start + len(data)]
            places = [(at // INSTRUCTION_BYTES, name) for at, name in own]
            programs[symbol.name] = {"code": data.hex(), "maps": places}
    if strangers := {name for _, name in uses} - maps.keys():
        sys.exit(f"The probe refers to {strangers}, but only maps can be linked into it.")
    return {"maps": maps, "programs": programs}


if __name__ == "__main__":
    compile_all(COMPILED)
