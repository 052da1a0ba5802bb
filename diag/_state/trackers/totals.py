"""Call counts, from the calls, from -c tables or from the kernel."""

from collections import defaultdict
from dataclasses import replace

from diag._model.events import CallTotal, LibraryCall
from diag._state.state import State, Tracker
from diag._state.tasks import Count, Trace


class Totals(Tracker):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._functions: dict[Trace, dict[str, Count]] = defaultdict(lambda: defaultdict(Count))
        state.on_record(CallTotal, self._totalled)
        state.on_record(LibraryCall, self._called)

    def _totalled(self, total: CallTotal) -> None:
        totals, key = self.state.trace_of(total.source).totals, (total.library, total.name)
        if not total.exact and (earlier := totals.get(key)):
            total = replace(
                earlier,
                calls=earlier.calls + total.calls,
                errors=earlier.errors + total.errors,
                seconds=earlier.seconds + total.seconds,
            )
        totals[key] = total

    def _called(self, call: LibraryCall) -> None:
        count = self._functions[self.state.trace_of(call.source)][call.name]
        count.calls += 1
        count.seconds += call.duration or 0

    def counts(self, *, library: bool = False) -> dict[str, Count]:
        """System calls, or library functions, by name over all traces."""
        sums: dict[str, Count] = defaultdict(Count)
        for trace in self.state.traces.values():
            seen = self._functions.get(trace, {}) if library else trace.counts
            totals = {name: row for (kind, name), row in trace.totals.items() if kind == library}
            by_total = not any(count.calls for count in seen.values())
            by_total = by_total or any(row.exact for row in totals.values())
            for name, count in (totals if by_total else seen).items():
                if count.calls:
                    sums[name].calls += count.calls
                    sums[name].errors += count.errors
                    sums[name].seconds += count.seconds
        return dict(sums)
