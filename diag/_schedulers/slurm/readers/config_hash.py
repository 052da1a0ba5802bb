"""The line of `scontrol show config` that compares this host's slurm.conf with slurmctld's."""

import re
from collections.abc import Sequence

from diag._model.snapshots import Setting
from diag._readers.listings.context import Listing

HASH = "HASH_VAL"
_LINE = re.compile(rf"{HASH} += (.*)")


class ConfigHash(Listing):
    """Passes over the other lines, which repeat the file. Pasted, they all read as settings."""

    KIND = "scontrol show config"

    def read(self, number: int, text: str) -> Sequence[Setting]:
        found = _LINE.fullmatch(text)
        place = self.place(number, text)
        return [Setting(**place, format="slurm", name=HASH, value=found[1])] if found else ()
