"""Holds findings or leads from one window to the next, so that a periodic one does not flap."""

from dataclasses import dataclass
from typing import Generic

from diag._model.diagnosis import Entry
from diag._state.tally import Bounded

MOST_STANDING = 200  # a fault whose key keeps changing must not grow the report for ever
MOST_REMEMBERED = 1000  # of those that have cleared
LONGEST_HOLD = 6 * 3600.0  # seconds


@dataclass
class Held(Generic[Entry]):
    entry: Entry  # as last seen
    seen: float
    hold: float  # how long it must be absent to clear


class Standing(Generic[Entry]):
    def __init__(self, hold: float) -> None:
        self.held: dict[str, Held[Entry]] = {}
        self._hold = hold
        self._gone: Bounded[str, Held[Entry]] = Bounded(MOST_REMEMBERED)

    def is_news(self, key: str) -> bool:
        return key not in self.held and len(self.held) < MOST_STANDING

    def see(self, entry: Entry, now: float) -> bool:
        """True if it did not stand before."""
        if is_news := self.is_news(entry.key):
            self.held[entry.key] = Held(entry, now, self._hold_for(entry.key, now))
        elif held := self.held.get(entry.key):
            held.entry, held.seen = entry, now
        return is_news

    def absent(self, began: float, now: float) -> list[str]:
        """The keys of those that the window did not show, and whose hold has run out."""
        return [k for k, h in self.held.items() if h.seen <= began and now - h.seen >= h.hold]

    def drop(self, key: str) -> Entry:
        held = self._gone[key] = self.held.pop(key)
        return held.entry

    def in_order_of(self, latest: tuple[Entry, ...]) -> list[Entry]:
        """All that stand. Those that are not among the latest come last."""
        order = {entry.key: place for place, entry in enumerate(latest)}
        entries = [held.entry for held in self.held.values()]
        return sorted(entries, key=lambda entry: order.get(entry.key, len(order)))

    def _hold_for(self, key: str, now: float) -> float:
        """The seconds that it must be absent to clear: twice its pause, if it has come back."""
        earlier = self._gone.pop(key, None)
        if not earlier or now - earlier.seen > LONGEST_HOLD:
            return self._hold
        return min(max(earlier.hold, 2 * (now - earlier.seen)), LONGEST_HOLD)
