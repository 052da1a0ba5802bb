"""Every back end gives the same meaning to the same calls."""

import pytest

from diag._model.calls import FORKS, SELECTS
from diag._model.events import Exit, Forking, Gap, Signal
from diag._model.files import Endpoint
from tests.live.support import calls_named, of_kind, python, records_of
from tests.victims.harness import require_tracers

pytestmark = pytest.mark.live

WORKLOAD = r"""
    import ctypes, fcntl, mmap, os, select, signal, socket, sys, threading, time
    os.chdir(sys.argv[1])
    os.getppid()
    server = socket.create_server(("127.0.0.1", 0))
    client = socket.create_connection(server.getsockname())
    peer, _ = server.accept()
    os.dup2(peer.fileno(), 70)
    os.dup2(client.fileno(), 71)
    client.sendmsg([b'"quoted"\\ \0\xff\n'])
    select.select([70, server], [71], [], 1.5)
    poller = select.poll()
    poller.register(70, select.POLLIN)
    poller.register(99, select.POLLIN)
    poller.poll(250)
    epoll = select.epoll()
    epoll.register(70, select.EPOLLIN)
    epoll.poll(2)
    peer.recvmsg(100)
    select.select([70], [], [], 0.02)

    closed = socket.socket()
    closed.bind(("127.0.0.1", 0))
    refused = socket.socket()
    refused.settimeout(30)
    refused.connect_ex(closed.getsockname())
    here, there = (socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) for _ in "ab")
    here.bind("here")
    there.bind("there")
    here.sendto(b"datagram", "there")
    there.recvfrom(100)
    socket.socket(socket.AF_UNIX).connect_ex(b"\0diag-test-%d" % os.getpid())
    socket.socket(socket.AF_INET6, socket.SOCK_DGRAM).connect_ex(("::ffff:127.0.0.1", 9))

    reading, writing = os.pipe()
    os.writev(writing, [b"one ", b"two"])
    log = os.open("na\xefve log", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    fcntl.flock(log, fcntl.LOCK_EX | fcntl.LOCK_NB)
    fcntl.lockf(log, fcntl.LOCK_EX)
    os.getrandom(3, os.GRND_NONBLOCK)
    mmap.mmap(-1, 12288, mmap.MAP_PRIVATE)
    ctypes.CDLL(None).close(1073741815)
    thread = threading.Thread(target=time.sleep, args=(0.05,))
    thread.start()
    thread.join()

    def child(work):
        pid = os.fork()
        if pid == 0:
            work()
        return pid

    os.waitpid(child(lambda: os._exit(7)), 0)
    os.waitpid(child(lambda: ctypes.string_at(8)), 0)
    sleeper = child(signal.pause)
    os.kill(sleeper, signal.SIGTERM)
    os.waitpid(sleeper, 0)
    os._exit(3)
"""


@pytest.fixture(scope="module", params=["ring", "perf", "bcc", "strace"])
def records(request, tmp_path_factory):
    require_tracers()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DIAG_EBPF_BUFFER", request.param)
        patch.setenv("DIAG_EBPF_LOADER", request.param)
        command = ["prlimit", "--core=0", *python(WORKLOAD, tmp_path_factory.mktemp("work"))]
        found = records_of(command, "strace" if request.param == "strace" else "ebpf")
    assert not of_kind(found, Gap)
    return found[found.index(calls_named(found, "getppid")[0]) :]


def test_paths_and_open_flags(records):
    (call,) = [call for call in calls_named(records, "openat") if "log" in call.path]
    assert call.path == "naïve log"
    assert all(map(call.has_flag, ("O_WRONLY", "O_CREAT", "O_APPEND", "O_CLOEXEC")))


def test_payloads(records):
    for call in calls_named(records, "sendmsg", "recvmsg"):
        assert call.data == b'"quoted"\\ \0\xff\n'
    assert [call.data for call in calls_named(records, "sendto", "recvfrom")] == [b"datagram"] * 2
    assert calls_named(records, "writev")[0].data == b"one two"


def test_addresses(records):
    first, _, abstract, mapped = (call.address for call in calls_named(records, "connect"))
    assert first == calls_named(records, "getsockname")[0].address
    assert first.host == calls_named(records, "accept4")[0].address.host == "127.0.0.1"
    assert abstract.host.startswith("@diag-test-")
    assert mapped == Endpoint("127.0.0.1", 9)
    addresses = [call.address for call in calls_named(records, "sendto", "recvfrom")]
    assert addresses == [Endpoint("there"), Endpoint("here")]


def test_select(records):
    ready, expired = calls_named(records, *SELECTS)
    assert (ready.awaited[70], ready.awaited[71], len(ready.awaited)) == ({"IN"}, {"OUT"}, 3)
    assert (ready.ready, ready.timeout) == ({70: {"IN"}, 71: {"OUT"}}, 1.5)
    assert (expired.awaited, expired.ready, expired.timeout) == ({70: {"IN"}}, {}, 0.02)
    assert expired.duration >= 0.02


def test_poll_and_epoll(records):
    poll, epoll = calls_named(records, "poll", "ppoll", "epoll_wait", "epoll_pwait")[:2]
    assert (poll.awaited, poll.timeout) == ({70: {"IN"}, 99: {"IN"}}, 0.25)
    assert poll.ready == {70: {"IN"}, 99: {"NVAL"}}
    assert (epoll.ready, epoll.timeout) == ({70: {"IN"}}, 2)


def test_a_refusal_that_only_so_error_tells(records):
    assert [call.socket_error for call in calls_named(records, "getsockopt")] == ["ECONNREFUSED"]


def test_flags_and_pairs(records):
    text = "\n".join(each.text for each in records if hasattr(each, "args"))
    for expected in (
        "socket(AF_UNIX, SOCK_DGRAM|SOCK_CLOEXEC, 0)",
        "LOCK_EX|LOCK_NB) = 0",
        "F_SETLKW, {l_type=F_WRLCK, l_whence=SEEK_SET, l_start=0, l_len=0}) = 0",
        "3, GRND_NONBLOCK) = 3",
        "mmap(NULL, 12288, PROT_READ|PROT_WRITE, MAP_PRIVATE|MAP_ANONYMOUS, -1, 0) = 0x",
        "FUTEX_WAIT_BITSET_PRIVATE|FUTEX_CLOCK_REALTIME, 0, NULL",
        "close(1073741815) = -1 EBADF (Bad file descriptor)",
        "[{WIFEXITED(s) && WEXITSTATUS(s) == 7}]",
        ", SIGTERM) = 0",
    ):
        assert expected in text
    writing = calls_named(records, "writev")[0].fd
    assert calls_named(records, "pipe2")[0].args == f"[{writing - 1}, {writing}], O_CLOEXEC"


def test_forks_and_how_each_child_ended(records):
    thread, *children = calls_named(records, *FORKS)
    assert [call.has_flag("CLONE_THREAD") for call in (thread, *children)] == [1, 0, 0, 0]
    assert all(each.call.name in FORKS for each in of_kind(records, Forking))
    endings = {each.tid: each.signal or each.status for each in of_kind(records, Exit)}
    assert [endings[call.result] for call in (thread, *children)] == [0, 7, "SIGSEGV", "SIGTERM"]
    assert endings[thread.tid] == 3


def test_signals(records):
    signals = {}
    for signal in of_kind(records, Signal):
        signals.setdefault(signal.name, signal.info)
    assert (signals["SIGSEGV"]["si_code"], signals["SIGSEGV"]["si_addr"]) == ("SEGV_MAPERR", "0x8")
    assert (signals["SIGCHLD"]["si_code"], signals["SIGCHLD"]["si_status"]) == ("CLD_EXITED", "7")
    sender = (signals["SIGTERM"]["si_code"], signals["SIGTERM"]["si_pid"])
    assert sender == ("SI_USER", str(records[0].tid))
