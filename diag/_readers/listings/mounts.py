"""df, mount and /proc/mounts."""

import re
from collections.abc import Sequence

from diag._model.snapshots import Mount
from diag._readers.listings.context import Listing

_AMOUNT = r"-?\d[\d.,]{0,19}[KMGTPE]?"
_DF = re.compile(
    rf"(?:(?P<device>\S+) +)??(?:(?P<type>[a-z][\w.]{{1,20}}) +)?(?P<size>{_AMOUNT}) +{_AMOUNT} +"
    rf"(?P<free>{_AMOUNT}) +(?:(?P<share>\d{{1,3}}) ?%|-) +(?P<path>/.*)",
    re.ASCII,
)
_MOUNTED = re.compile(r"(\S+) (?:on )?(/\S*) (?:type )?([\w.]+) \(?r[wo]\b\S*(?: \d \d)?")
# These are full by their nature.
_IMAGE = re.compile(r"squashfs|iso9660|udf|erofs|cvmfs|snapfuse|^/snap/|/snapd/|^/dev/sr\d")


class Mounts(Listing):
    KIND = "df or mount"

    def read(self, number: int, text: str) -> Sequence[Mount] | None:
        if "/" not in text:
            return () if text.startswith("Filesystem ") and "Mounted" in text else None
        if found := _MOUNTED.fullmatch(text):
            device, path, kind, full = found[1], found[2], found[3], False
        elif found := _DF.fullmatch(text):
            device, path, kind = found["device"] or "", found["path"], found["type"]
            # A large file system shows 100% with terabytes to spare.
            no_room = found["free"].startswith(("0", "-")) or not re.search(
                r"[GTPE]|\d{7}", found["free"]
            )
            is_image = any(_IMAGE.search(each or "") for each in (device, path, kind))
            full = int(found["share"] or 0) >= 100 and no_room and not is_image
        else:
            return None
        source = self.source
        return [
            Mount(
                source=source,
                line=number,
                text=text,
                path=path,
                device=device,
                type=kind,
                full=full,
            )
        ]
