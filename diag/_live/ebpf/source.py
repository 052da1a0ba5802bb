"""A probe's C, and where its compiled form is kept."""

import re
import zlib
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

PROBES = Path(__file__).parents[2] / "_probes"
COMPILED = PROBES / "compiled"


class ProbeSource:
    def __init__(self, file: str, definitions: Mapping[str, int]) -> None:
        self.text, self.flags = _text_of(file), flags_for(definitions)

    @cached_property
    def compiled(self) -> Path:
        """The file is named after what went into it, so one from other source is never loaded."""
        inputs = "\n".join((_text_of("precompiled.h"), self.text, *self.flags))
        return COMPILED / f"{zlib.crc32(inputs.encode()):08x}.json"


def flags_for(definitions: Mapping[str, int]) -> list[str]:
    return [f"-D{name}={value}" for name, value in definitions.items()]


def _text_of(file: str) -> str:
    """The source with its headers pasted in, as bcc rewrites maps' uses only in the main file."""
    text = (PROBES / file).read_text(encoding="utf-8")
    return re.sub(r'#include "(.+)"', lambda header: _text_of(header[1]), text)
