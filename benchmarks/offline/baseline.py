"""The yardstick: count the calls of an `strace -f -ttt` capture, one regular expression a line."""

import re
import sys
from collections import Counter

LEADER = r"(\d+) +(\d+\.\d+) "
OPENING = r"(?:<\.\.\. (\w+) resumed>|(\w+)\()"
ENDING = r"(?:\) += (-?\d+|0x[0-9a-f]+|\?)(.*)|<unfinished \.\.\.>)$"

parse = re.compile(f"{LEADER}{OPENING}(.*){ENDING}").match
counts: Counter[str] = Counter()
with open(sys.argv[1], errors="replace") as capture:
    for text in capture:
        if parsed := parse(text):
            tid, stamp, second_half, call, args, value, note = parsed.groups()
            if call:
                counts[call] += 1
print(counts.total(), "calls")
