from diag._diagnose import conclude, diagnose
from diag._model.calls import Call
from diag._model.events import CallTotal, CaptureInfo
from diag._model.source import Clock, Source
from diag._watch.window import LEAD_IN, Window

LINE = '"2026-01-05 10:00:00 polled the jobs\\n", 36'


class Daemon:
    """Makes the records of a live capture."""

    def __init__(self):
        self.source = Source("daemon[7]", clock=Clock.EPOCH, live=True)
        self.line = 0

    def call(self, name, args, result, error=None):
        self.line += 1
        fd = int(first) if (first := args.partition(",")[0]).isdigit() else -1
        outcome, time = f"{result} {error or ''}".strip(), 1.7e9 + self.line
        return Call(self.source, self.line, 7, time, name, fd, args, outcome, result, error, 1e-6)

    def work(self):
        for _ in range(LEAD_IN):
            yield self.call("openat", f'AT_FDCWD, "/spool/{self.line}", O_RDONLY', 4)
            yield self.call("close", "4", 0)

    def totals(self, seconds, reads):
        return [
            CallTotal(self.source, 0, "", "read", reads, exact=True),
            CaptureInfo(backend="ebpf", pid=7, process="daemon", host="head", seconds=seconds),
        ]


def test_counts_are_those_of_the_window():
    daemon, window = Daemon(), Window(30, keep=False)
    window.feed([daemon.source, *daemon.totals(30, 1000)])
    window.turn()
    window.feed(daemon.totals(40, 1200))
    diagnosis = conclude(window.state)
    assert (diagnosis.seconds, diagnosis.syscalls["read"].calls) == (10, 200)


def test_what_is_kept_stays_the_same_size_and_gives_the_same_diagnosis():
    daemon, window = Daemon(), Window(30, keep=True)
    ldap = '3, {sa_family=AF_INET, sin_port=htons(389), sin_addr=inet_addr("192.0.2.9")}, 16'
    window.feed(
        [
            daemon.source,
            daemon.call("openat", 'AT_FDCWD, "/var/log/daemon.log", O_WRONLY|O_APPEND', 3),
            daemon.call("write", f"3, {LINE}", 36),
            daemon.call("close", "3", 0),
            daemon.call("socket", "AF_INET, SOCK_STREAM, 0", 3),
            daemon.call("connect", ldap, 0),
        ]
    )
    sizes = set()
    for number in range(1, 10):
        window.feed([*daemon.work(), *daemon.totals(30 * number, 0)])
        window.turn()
        sizes.add(len(window.records()))
    window.feed([daemon.call("write", f"3, {LINE}", 36), *daemon.totals(280, 0)])
    diagnosis = conclude(window.state)
    assert len(sizes) == 1
    assert "/var/log/daemon.log" in diagnosis.findings[0].summary
    assert "192.0.2.9:389" in diagnosis.findings[0].summary
    assert diagnose(window.records()) == diagnosis
