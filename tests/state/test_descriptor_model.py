"""The descriptor tables against a plain model of the kernel's rules."""

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from diag._model.calls import Call
from diag._model.events import Gap
from diag._model.source import Source
from diag._state.state import State
from tests.readers.reading import read

choice = st.integers(0, 50)


class Kernel(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.state, self.source, self.line = State(), Source("trace"), 0
        self.tables = {100: {}}  # by thread; fd: (path, close on exec)
        self.leaders = {100: 100}
        self.has_gap = False
        self.call(100, "getpid", "", 100)

    def call(self, tid, name, args, result, fd=-1):
        self.line += 1
        record = Call(
            self.source, self.line, tid, None, name, fd, args, str(result), result, None, None
        )
        self.state.feed([record])

    def pick(self, task):
        tid = sorted(self.tables)[task % len(self.tables)]
        return tid, self.tables[tid]

    @rule(task=choice, cloexec=st.booleans())
    def open(self, task, cloexec):
        tid, table = self.pick(task)
        fd, path = min(set(range(len(table) + 1)) - set(table)), f"/srv/{self.line}"
        table[fd] = (path, cloexec)
        self.call(tid, "open", f'"{path}", O_RDONLY{"|O_CLOEXEC" * cloexec}', fd)

    @rule(task=choice, which=choice)
    def close(self, task, which):
        tid, table = self.pick(task)
        if table:
            fd = sorted(table)[which % len(table)]
            del table[fd]
            self.call(tid, "close", str(fd), 0, fd)

    @rule(task=choice, which=choice, onto=st.integers(0, 6))
    def dup2(self, task, which, onto):
        tid, table = self.pick(task)
        if table and (fd := sorted(table)[which % len(table)]) != onto:
            table[onto] = (table[fd][0], False)
            self.call(tid, "dup2", f"{fd}, {onto}", onto, fd)

    @rule(task=choice, thread=st.booleans())
    def clone(self, task, thread):
        (tid, table), child = self.pick(task), 200 + self.line
        self.tables[child] = table if thread else dict(table)
        self.leaders[child] = self.leaders[tid] if thread else child
        self.call(
            tid, "clone", "flags=CLONE_FILES|CLONE_THREAD" if thread else "flags=SIGCHLD", child
        )

    @rule(task=choice)
    def execute(self, task):
        tid, table = self.pick(task)
        for fd in [fd for fd, (_, cloexec) in table.items() if cloexec]:
            del table[fd]
        self.call(self.leaders[tid], "execve", '"/bin/true", [], []', 0)

    @rule(task=choice)
    def lose_the_closes(self, task):
        self.pick(task)[1].clear()
        self.state.feed([Gap(self.source, "lost")])
        self.has_gap = True

    @invariant()
    def tables_agree(self):
        """After a gap the state may know less, but what it claims must still be true."""
        for tid, table in self.tables.items():
            held = self.state.traces["trace"].tasks[tid].process.table.open
            claimed = {fd: d.file.path for fd, d in held.items() if d.file.path}
            truth = {fd: path for fd, (path, _) in table.items()}
            assert claimed.items() <= truth.items() if self.has_gap else claimed == truth


TestKernel = Kernel.TestCase
TestKernel.settings = settings(derandomize=True, deadline=None, max_examples=60, database=None)


@pytest.mark.parametrize(("last", "left"), [("0", {3}), ("4294967295", set()), ("~0U", set())])
def test_close_range_stops_at_its_last_number(last, left):
    state = State()
    state.feed(read(f'read(0, "", 1) = 0\nread(3, "", 1) = 0\nclose_range(0, {last}, 0) = 0'))
    (trace,) = state.traces.values()
    assert trace.root.table.open.keys() == left
