import pytest

from diag._model.calls import Call, Frame
from diag._model.events import CallTotal, Exit, Forking, LibraryCall, Signal, Unfinished
from diag._model.files import Endpoint
from diag._model.source import DAY, Clock
from tests.readers.reading import calls, one, only, read


@pytest.mark.parametrize(
    ("leader", "tid", "time", "clock"),
    [
        ("", 0, None, Clock.NONE),
        ("812   ", 812, None, Clock.NONE),
        ("[pid   812] ", 812, None, Clock.NONE),
        ("812<my mom> 01:02:03 ", 812, 3723, Clock.TIME_OF_DAY),
        ("[pid 812<a>] 01:02:03.250 ", 812, 3723.25, Clock.TIME_OF_DAY),
        ("1700000000 ", 0, 1700000000, Clock.EPOCH),
        ("812   1700000000.500000000 (+     0.000010) [  3] [00007f00aa001122] ", 812, 1700000000.5, Clock.EPOCH),
        ("812        0.250000 ", 812, 0.25, Clock.RELATIVE),
        ("[    55aa00112233] ", 0, None, Clock.NONE),
        ("812 [system_u:system_r:init_t:s0] ", 812, None, Clock.NONE),
        ("\x1b[35m812\x1b[0m ", 812, None, Clock.NONE),
    ],
)  # fmt: skip
def test_leaders(leader, tid, time, clock):
    (call,) = calls(f"{leader}close(7) = 0".encode())
    assert (call.tid, call.time, call.source.clock, call.text) == (tid, time, clock, "close(7) = 0")


@pytest.mark.parametrize(
    ("outcome", "result", "error", "duration"),
    [
        ("0x7f10", 0x7F10, None, None),
        ("022", 0o22, None, None),
        ("0 (Timeout) <1.5>", 0, None, 1.5),
        ("3 <0>", 3, None, 0),
        ("4</srv/a) = 9>", 4, None, None),
        ("4</dev/zero<char 1:5>> <0.25>", 4, None, 0.25),
        ("-1 EACCES (Permission non accordée)", -1, "EACCES", None),
        ("-1 ECONNREFU>", -1, "ECONNREFUSED", None),
        ("-1 (errno 13)", -1, "EACCES", None),
        ("? ERESTARTSYS (To be restarted if SA_RESTART is set)", -1, "ERESTARTSYS", None),
        ("-1 EIO (Input/output error) (INJECTED) <0.5>", -1, "EIO", 0.5),
        ("?", None, None, None),
        ("? <unavailable>", None, None, None),
        ("5    <--- ENOENT was expected here", 5, None, None),
    ],
)
def test_results(outcome, result, error, duration):
    (call,) = calls(f'open("/x) = 1 ", O_RDONLY)   = {outcome}')
    assert (call.path, call.result, call.error, call.duration) == (
        "/x) = 1 ",
        result,
        error,
        duration,
    )


@pytest.mark.parametrize(
    ("first", "second"),
    [("read(4, ", ' "ab", 9'), ("read(4, ", '"ab", 9'), ("read(4", ', "ab", 9')],
)
def test_halves_of_every_version_join_and_are_timed(first, second):
    other, joined = calls(f"""
        10 23:59:59.500 {first} <unfinished ...>
        11 23:59:59.750 getpid() = 10
        10 00:00:01.000 <... read resumed>{second}) = 2
    """)
    assert other.name == "getpid"
    assert (joined.text, joined.fd, joined.line, joined.resumed) == (
        'read(4, "ab", 9) = 2',
        4,
        1,
        3,
    )
    assert joined.duration == 1.5


def test_time_goes_on_rising_after_midnight():
    times = [call.time for call in calls("23:59:59 getpid() = 1\n00:00:02 getpid() = 1")]
    assert times == [DAY - 1, DAY + 2]


def test_relative_times_add_up():
    assert [c.time for c in calls("0.000000 sync() = 0\n0.5 sync() = 0\n2.0 sync() = 0")] == [
        0,
        0.5,
        2.5,
    ]


def test_a_second_half_alone_counts_but_names_no_descriptor():
    (call,) = calls("[pid 5] <... close resumed>) = 0")
    assert (call.name, call.fd, call.result) == ("close", -1, 0)


def test_a_call_with_no_result_whose_task_went_on_was_cut():
    records = read("openat(AT_FDCWD, 0x1, O_RDON\nclose(3) = 0")
    assert (only(Unfinished, records), records[0].unread) == ([], 1)


def test_a_stray_quote_does_not_hide_the_result():
    (call,) = calls('write(2, "say \\"", 5say ") = 5 <0.5>')
    assert (call.result, call.duration, call.data) == (5, 0.5, b'say "')


def test_a_fork_is_announced_before_its_child_speaks():
    records = read("""
        5 clone(child_stack=NULL, flags=SIGCHLD <unfinished ...>
        6 close(3) = 0
        5 <... clone resumed>, child_tidptr=0x7f00) = 6
    """)
    assert [type(record) for record in records[1:]] == [Forking, Call, Call]


@pytest.mark.parametrize("ending", [" <unfinished ...>", " <detached ...>", "", "^C <unfinished ...>", "^Cstrace: Process 9 detached\n <detached ...>"])  # fmt: skip
def test_a_call_that_never_returned(ending):
    assert one(Unfinished, f"flock(6, LOCK_EX{ending}").call.text == "flock(6, LOCK_EX <unfinished>"


@pytest.mark.parametrize("cut", ["close(6)", 'open("/var/lo', "fstat(3, {st_mode=S_IFREG", "open(0x1, O_RDONLY|"])  # fmt: skip
def test_a_line_that_was_cut_is_not_a_blocked_call(cut):
    records = read(f"getpid() = 1\n{cut}")
    assert (only(Unfinished, records), records[0].unread) == ([], 1)


@pytest.mark.parametrize(
    "text",
    [
        "7 read(3,  <unfinished ...>\n7 <... read resumed> <unfinished ...>) = ?\n7 +++ killed by SIGKILL +++",
        "7 read(3,  <unfinished ...>\n7 +++ killed by SIGKILL +++",
        "7 read(3, +++ killed by SIGKILL +++",
    ],
)
def test_killed_inside_a_call(text):
    records = read(text)
    assert not only(Unfinished, records)
    assert [end.signal for end in only(Exit, records)] == ["SIGKILL"]


def test_an_execve_from_a_thread_ends_in_the_leader():
    (call,) = calls("""
        21 execve("/bin/new", ["new"], 0x7ff /* 1 var */ <pid changed to 20 ...>
        20 +++ superseded by execve in pid 21 +++
        20 <... execve resumed>) = 0
    """)
    assert (call.tid, call.path, call.result) == (20, "/bin/new", 0)


@pytest.mark.parametrize(
    "text",
    [
        "--- SIGHUP {si_signo=SIGHUP, si_code=SI_USER, si_pid=1} ---",
        "--- SIGHUP (Hangup) @ 0 (0) ---",
        "--- {si_signo=SIGHUP, si_code=SI_USER} (Hangup) ---",
    ],
)
def test_signals(text):
    assert one(Signal, text).name == "SIGHUP"


def test_stderr_with_notices_and_output_spliced_in():
    records = read("""
        strace: Process 40 attached
        clone(child_stack=NULL, flags=SIGCHLD/usr/bin/strace: Process 41 attached
        , child_tidptr=0x7f00) = 41
        [pid    41] write(2, "no luck (x) = 1\\n", 16no luck (x) = 1
        ) = 16
        [pid    41] pause( <unfinished ...>
        [pid    40] +++ exited with 0 +++
        <... pause resumed>) = ? ERESTARTNOHAND (To be restarted if no handler)
        close(3) = 0
    """)
    assert [(call.tid, call.name, call.result) for call in only(Call, records)] == [
        (40, "clone", 41), (41, "write", 16), (41, "pause", -1), (41, "close", 0),
    ]  # fmt: skip
    assert only(Call, records)[1].args == '2, "no luck (x) = 1\\n", 16'
    assert records[0].unread == 0


@pytest.mark.parametrize("earlier", [0, 200])
def test_stacks_and_dumps_belong_to_the_call_above(earlier):
    records = read(
        b"sync() = 0\n > /bin/a(main+0x1) [0x2]\n" * earlier + b'write(3, "hi", 2) = 2\n'
        b" | 00000  68 69                                             hi               |\n"
        b" > /lib/libc.so.6(write+0x10) [0xf8350]\n"
        b" > /usr/sbin/mom() [0x41a2]\n"
        b"close(3) = 0\n"
    )
    *_, write, close = only(Call, records)
    assert write.stack == (
        Frame("/lib/libc.so.6", "write", 0xF8350),
        Frame("/usr/sbin/mom", None, 0x41A2),
    )
    assert (close.stack, records[0].unread) == ((), 0)


@pytest.mark.parametrize(
    "arguments",
    [
        'dirfd=AT_FDCWD, pathname="/a", flags=O_WRONLY|O_CLOEXEC',
        '-100, "/a", 0x80001',
        '-100 /* AT_FDCWD */, "/a", 0x80001 /* O_WRONLY|O_CLOEXEC */',
    ],
)
def test_other_spellings_of_flags(arguments):
    (call,) = calls(f"openat({arguments}) = 3")
    assert (call.path, call.argument(2)) == ("/a", "O_WRONLY|O_CLOEXEC")


def test_raw_numbers():
    socket, clone, close, connect, high = calls(r"""
        socket(0x2, 0x802, 0) = 3
        clone3({flags=0x3d0f00, exit_signal=0}, 88) = 9
        close(0x1f) = 0
        connect(3, {sa_family=0x2, sin_port="\x00\x35", sin_addr="\x0a\x00\x00\x01"}, 16) = 0
        close(1073741815) = -1 EBADF (Bad file descriptor)
    """)
    assert socket.args == "AF_INET, SOCK_DGRAM|SOCK_NONBLOCK, 0"
    assert clone.has_flag("CLONE_THREAD")
    assert (close.fd, high.fd) == (31, 1073741815)
    assert connect.address == Endpoint("10.0.0.1", 53)


def test_summary_tables():
    totals = only(CallTotal, read("""
        % time     seconds  usecs/call     calls    errors syscall
        ------ ----------- ----------- --------- --------- ----------------
         75,00    0,300000           3       907        11 poll
          -nan    0.000000           0        13           close
        ------ ----------- ----------- --------- --------- ----------------
        100.00    0.400000                   920        11 total
        syscall              calls
        ---------------- ---------
        futex                   17
    """))  # fmt: skip
    assert [(t.name, t.calls, t.errors) for t in totals] == [("poll", 907, 11), ("close", 13, 0), ("futex", 17, 0)]  # fmt: skip


def test_ltrace_nests_and_counts_at_the_return():
    records = read("""
        read(3 <unfinished ...>
        SYS_read(3, "a"b", 9) = 3
        <... read resumed> , "a"b", 9) = 3 <0.250000>
        libfoo.so.1->free(0x55aa) = <void>
        exit(0 <no return ...>
        +++ exited (status 0) +++
    """)
    library = only(LibraryCall, records)
    assert [call.name for call in library] == ["SYS_read", "read", "free"]
    assert (library[1].line, library[1].duration) == (1, 0.25)
    assert (only(Call, records), records[0].kinds, records[0].unread) == ([], ["ltrace"], 0)


def test_a_table_may_end_in_a_hole():
    table = (
        "% time seconds usecs/call calls errors syscall\n100.00 0.400000 1 300000 read\n\0\0\0\0"
    )
    assert one(CallTotal, table).calls == 300_000


def test_a_call_that_comes_again_is_a_call_of_its_own():
    split = '7 read(3,  <unfinished ...>\n7 <... read resumed>"{}", 9) = 1\n'
    text = "7 getpid() = 7\n" * 200 + "".join(map(split.format, "aba"))
    assert [call.data for call in calls(text)[200:]] == [b"a", b"b", b"a"]
