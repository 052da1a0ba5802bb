"""Checks of /etc/localtime dominate the process.

With TZ unset, glibc looks at /etc/localtime in every call of localtime or mktime. A process that
converts times in a hot loop spends most of its calls on that.
"""

from collections.abc import Iterator

from diag._daemons.advice import Step
from diag._model.phrases import made_by
from diag._rules.cause import CONFIRMED, LIKELY, Cause, Fault, Quote, subject_of
from diag._rules.effects import SPINS, Level
from diag._state.state import State
from diag._state.trackers.spins import Spins

FEWEST, MANY = 6, 100  # checks
FAST = 100  # checks a second
FURIOUS = 1000  # more than a log explains
SHARE = 0.4  # of all calls
PER_LINE = 5  # checks for each write or wait; a log line takes one or two


def detect(state: State) -> Iterator[Fault]:
    for trace, mix in state[Spins].mixes.items():
        checks = mix.zone_checks
        enough = max(FEWEST, SHARE * mix.calls, PER_LINE * mix.waits_and_writes)
        if not checks or checks.count < enough:
            continue
        if checks.rate is not None and checks.rate < FAST:
            continue
        if trace.is_filtered and (checks.rate or 0) < FURIOUS:
            continue  # the share means nothing, and the log lines are not shown
        yield Fault(
            key_suffix="localtime",
            does=f"spends {checks.count / mix.calls:.0%} of its calls checking "
            "/etc/localtime, as glibc does for each time conversion when TZ is unset.",
            confidence=CONFIRMED if checks.count >= MANY else LIKELY,
            evidence=[Quote(checks.first), Quote(checks.last, "and again")],
            subject=subject_of(state, trace.process_of(checks.last.tid), path="/etc/localtime"),
            details=made_by(checks.first, "The check"),
        )


CAUSE = Cause(
    lookalike="One check for each log line, which is all that a trace of file calls may show.",
    confirm=("tr '\\0' '\\n' < /proc/{pid}/environ | grep ^TZ=",),
    fix=(Step("Set TZ=:/etc/localtime in its environment, and restart {process}.", restarts=True),),
    level=Level.DEGRADED,
    leads_to=(SPINS,),
)
