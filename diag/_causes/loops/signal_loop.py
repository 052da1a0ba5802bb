"""A signal handler returns to the same fault for ever.

The process has crashed, but its handler for SIGSEGV or the like returns, so the same instruction
faults again. It burns a core and never dies.
"""

from collections.abc import Iterator

from diag._daemons.advice import Step
from diag._model.phrases import times
from diag._rules.cause import CONFIRMED, LIKELY, Cause, Fault, Quote, quoted, subject_of
from diag._rules.effects import CRASHES, SPINS, Level, thread_tie
from diag._state.state import State
from diag._state.trackers.faults_resumed import FaultsResumed

ENDLESS = 100  # a JVM recompiles a method long before it has faulted this often


def detect(state: State) -> Iterator[Fault]:
    for task, run in state[FaultsResumed].runs.items():
        signals, trace = run.signals, task.process.trace
        at_the_end = not task.last or task.last.name.endswith("sigreturn")
        if signals.count < (2 if at_the_end and trace.is_filled_by(signals.count) else ENDLESS):
            continue
        address = signals.last.info.get("si_addr")
        yield Fault(
            key_suffix=signals.last.name,
            does=f"gets {signals.last.name}"
            f"{f' at address {address}' if address else ''}, and its handler returns to the "
            "instruction that faulted, for ever.",
            confidence=CONFIRMED if signals.count >= ENDLESS else LIKELY,
            evidence=[
                Quote(signals.first),
                *quoted(run.resume, "the handler returns"),
                Quote(signals.last, f"{times(signals.count)} in a row"),
            ],
            subject=subject_of(state, task.process),
            ties={thread_tie(trace.source, task.tid)},
        )


CAUSE = Cause(
    lookalike="A JVM's own use of SIGSEGV, with work in between.",
    confirm=("gdb -p {pid} -batch -ex 'thread apply all bt'",),
    fix=(
        "Take a backtrace, or a core with gcore, and report the crash with it: the handler should "
        "let the signal end the process.",
        Step("Then kill and restart {process}.", restarts=True),
    ),
    level=Level.FAILING,
    leads_to=(CRASHES, SPINS),
)
