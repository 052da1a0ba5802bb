import os
import socket
import subprocess

import pytest

from diag._model.files import Endpoint, OpenFile
from diag._model.snapshots import (
    DescriptorListing,
    FileLock,
    Limit,
    Mount,
    ProcessInfo,
    Setting,
    SocketRow,
    Statistic,
    ThreadInfo,
)
from diag._model.source import Source
from diag._readers import read_paths
from diag._readers.listings.configuration import read_settings
from diag._readers.settings import syntaxes
from tests.readers.reading import one, only, read
from tests.support import require_programs, write_files


def output_of(*command):
    require_programs(command[0])
    return subprocess.run(command, capture_output=True, env={**os.environ, "LC_ALL": "C"}).stdout


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server.fileno(), Endpoint(*server.getsockname())


def test_real_lsof_and_proc_agree_on_this_process(tmp_path, listener):
    (fd, address), pid, folder = listener, os.getpid(), tmp_path / "saved"
    folder.mkdir()
    with (tmp_path / "old log").open("w") as log:
        os.unlink(log.name)
        (folder / "lsof.txt").write_bytes(output_of("lsof", "-w", "-nP", "-p", str(pid)))
        (folder / "fd.txt").write_bytes(output_of("ls", "-l", f"/proc/{pid}/fd"))
        (folder / "limits.txt").write_bytes(output_of("cat", f"/proc/{pid}/limits"))
        (folder / "status.txt").write_bytes(output_of("cat", f"/proc/{pid}/status"))
        records = list(read_paths([folder]))
        listings = only(DescriptorListing, records)
        assert [(listing.pid, listing.complete) for listing in listings] == [(pid, True)] * 2
        by_lsof, by_ls = ({row.fd: row.file for row in listing.rows} for listing in listings)
        for files in by_lsof, by_ls:
            file = files[log.fileno()]
            assert (file.path, file.deleted, file.mode) == (log.name, True, "w")
    assert (by_lsof[fd].local, by_lsof[fd].state, by_lsof[fd].inode) == (
        address,
        "LISTEN",
        by_ls[fd].inode,
    )
    assert {limit.pid for limit in only(Limit, records)} == {pid}
    assert "open files" in {limit.name for limit in only(Limit, records)}
    assert [info.parent for info in only(ProcessInfo, records)] == [os.getppid()]
    assert not any(source.unread for source in only(Source, records))


@pytest.mark.parametrize("options", ["-tlnp", "-tuanpem"])
def test_real_ss(listener, options):
    fd, address = listener
    rows = only(SocketRow, read(output_of("ss", options, f"sport = :{address.port}")))
    assert [(row.file.local, row.file.state, row.pid, row.fd) for row in rows] == [(address, "LISTEN", os.getpid(), fd)]  # fmt: skip


@pytest.mark.parametrize("options", [["u"], ["-f"], ["-o", "pid,ppid,stat,wchan:20,args"]])
@pytest.mark.parametrize("header", [0, 1])
def test_real_ps(options, header):
    lines = output_of("ps", *options, "-p", str(os.getpid())).splitlines(keepends=True)
    assert one(ProcessInfo, b"".join(lines[1 - header :])).pid == os.getpid()


@pytest.mark.parametrize("options", ["-k", "-hT", "-i"])
def test_real_df(options):
    assert one(Mount, output_of("df", options, "/")).path == "/"


@pytest.mark.parametrize(
    ("rest", "expected"),
    [
        ("IPv4 881 0t0 TCP head:40112->dir1.example.org:ldap (CLOSE_WAIT)", {"kind": "socket", "protocol": "tcp", "inode": 881, "local": Endpoint("head", 40112), "peer": Endpoint("dir1.example.org", 389), "state": "CLOSE_WAIT"}),
        ("IPv6 881 UDP [::1]:9618", {"kind": "socket", "protocol": "udp", "inode": 881, "local": Endpoint("::1", 9618)}),
        ("sock 0,6 0t0 881 can't identify protocol", {"kind": "socket", "inode": 881, "state": "DEAD"}),
        ("sock 0,9 0t0 881 protocol: TCPv6", {"kind": "socket", "protocol": "tcp", "inode": 881, "state": "DEAD"}),
        ("unix 0xffff8800 0t0 881 /run/m.sock type=STREAM", {"kind": "socket", "protocol": "unix", "inode": 881, "local": Endpoint("/run/m.sock")}),
        ("FIFO 0,13 0t0 881 pipe", {"kind": "pipe", "inode": 881}),
        ("REG 0,44 12 881 /home/a b (filer:/export/home)", {"kind": "file", "path": "/home/a b", "inode": 881}),
    ],
)  # fmt: skip
@pytest.mark.parametrize(
    "lead", ["mom 61 root", "mom 61 62 root", "mom 61 62 worker root", "mom 61 1000"]
)
def test_lsof_rows(lead, rest, expected):
    listing = one(DescriptorListing, f"{lead} 9u {rest}")
    assert (listing.pid, listing.complete) == (61, False)
    assert [(row.fd, row.file) for row in listing.rows] == [(9, OpenFile(mode="rw", **expected))]


def test_thread_rows_are_one_listing_and_repeated_rows_are_two():
    row = "mom 61 {} root {}wW REG 8,1 {} 77 /var/log/mom\n"
    text = row.format("", 3, 10) + row.format(62, 3, 10) + row.format("", 3, 20)
    listings = only(DescriptorListing, read(text))
    assert [[(row.size, row.lock) for row in each.rows] for each in listings] == [
        [(10, "W")],
        [(20, "W")],
    ]


def test_sockets_of_another_namespace_are_not_dead():
    listing = one(DescriptorListing, "d 5 root 3u sock 0,9 0t0 1 protocol: TCP\nd 5 root 4u sock 0,9 0t0 2 protocol: UNIX")  # fmt: skip
    assert [row.file.state for row in listing.rows] == [None, None]


@pytest.mark.parametrize(("command", "middle", "complete"), [("", "", True), (" | head", "", False), ("", "[...]\n", False)])  # fmt: skip
def test_links_take_their_pid_from_the_command(command, middle, complete):
    listing = one(
        DescriptorListing,
        f"[root@cn1 ~]# ls -l /proc/314/fd{command}\ntotaal 0\n"
        f"lrwx------. 1 root root 64 mrt  3 09:00 10 -> 'socket:[55]'\n{middle}"
        "l-wx------. 1 root root 64 mrt  3 09:00 2 -> /var/log/x\n",
    )
    assert (listing.pid, listing.complete, listing.source.host) == (314, complete, "cn1")
    assert [(row.fd, row.file.kind) for row in listing.rows] == [(2, "file"), (10, "socket")]


def test_files_are_read_in_natural_order_and_rotated_copies_first(tmp_path):
    names = ["a-2.txt", "a-10.txt", "a.txt", "log.1", "log.old", "log"]
    write_files(tmp_path, dict.fromkeys(names, "d 5 root 3r REG 8,1 1 2 /x"))
    read_names = [os.path.basename(source.name) for source in only(Source, read_paths([tmp_path]))]
    assert read_names == names


@pytest.mark.parametrize(
    ("beside", "pid"),
    [
        ({"open": "d 5 root 3r REG 8,1 1 2 /x"}, 5),
        ({"open": "d 5 root 3r REG 8,1 1 2 /x", "all": "1 ? 00:00:01 init\n5 ? 00:00:01 d"}, 5),
        ({"open": "d 5 root 3r REG 8,1 1 2 /x", "other": "Name:\te\nPid:\t6"}, None),
        ({"elsewhere/open": "d 5 root 3r REG 8,1 1 2 /x"}, None),
    ],
)
def test_a_nameless_listing_is_of_the_one_process_in_its_folder(tmp_path, beside, pid):
    (tmp_path / "elsewhere").mkdir()
    write_files(tmp_path, {"caps": "Max open files 64 64 files", **beside})
    assert [limit.pid for limit in only(Limit, read_paths([tmp_path]))] == [pid]


def test_locks():
    held, waiting = only(FileLock, read("1: FLOCK  ADVISORY  WRITE 70 08:01:99 0 EOF\n1: -> FLOCK  ADVISORY  WRITE 71 08:01:99 0 EOF"))  # fmt: skip
    assert (held.pid, held.waiting, waiting.pid, waiting.waiting, waiting.inode) == (
        70,
        False,
        71,
        True,
        99,
    )


def test_where_threads_are():
    stack, wchan, call, first, second = only(ThreadInfo, read("""
        # cat /proc/50/task/51/stack
        [<0>] rpc_wait_bit_killable+0x1e/0xa0 [sunrpc]
        [<0>] nfs_statfs+0x6e/0x190 [nfs]
        # cat /proc/50/wchan
        pipe_write
        # cat /proc/50/syscall
        73 0x6 0x2 0x0 0x0 0x0 0x0 0x7ffc11223344 0x7f0011223344
        # gdb -p 50
        Thread 2 (Thread 0x7f00 (LWP 52) "worker"):
        #0  0x00007f00000000aa in __lll_lock_wait () from /lib/libc.so.6
        #1  <signal handler called>
        #2  flush (all=1) at log.c:12
        Thread 1 (Thread 0x7f01 (LWP 50)):
        #0  0x00000000004000bb in ?? ()
    """))  # fmt: skip
    assert (stack.pid, stack.tid, stack.kernel_stack) == (
        50,
        51,
        ("rpc_wait_bit_killable", "nfs_statfs"),
    )
    assert wchan.wchan == "pipe_write"
    assert (call.call.name, call.call.fd, call.call.argument(1)) == ("flock", 6, "LOCK_EX")
    assert [frame.function for frame in first.user_stack] == ["__lll_lock_wait", "<signal handler called>", "flush"]  # fmt: skip
    assert (first.tid, first.user_stack[0].library, second.tid) == (52, "/lib/libc.so.6", 50)


@pytest.mark.parametrize(
    ("number", "stack", "name"),
    [
        (6, "0x7ffc11223344", "lstat"),
        (6, "0x7a3c5bffe8d0", "lstat"),
        (63, "0xffffc1223344", "read"),
        (3, "0xffc12233", None),
    ],
)
def test_the_stack_pointer_tells_whose_numbers_a_call_has(number, stack, name):
    thread = one(ThreadInfo, f"{number} 0x6 0x2 0x0 0x0 0x0 0x0 {stack} 0x401000")
    assert (thread.call and thread.call.name) == name


def test_netstat_and_unix_rows():
    tcp, unix, pair = only(SocketRow, read("""
        tcp      129      0 10.0.0.1:6817   10.0.0.9:ssh    CLOSE_WAIT  44/slurmctld
        unix  2      [ ACC ]     STREAM     LISTENING     881    45/munged    /run/munge/munge.socket.2
        u_str ESTAB 0 4096 * 882 * 883 users:(("mom",pid=46,fd=1))
    """))  # fmt: skip
    assert (tcp.unread, tcp.file.peer, tcp.file.state, tcp.pid) == (129, Endpoint("10.0.0.9", 22), "CLOSE_WAIT", 44)  # fmt: skip
    assert (unix.file.local.host, unix.file.state, unix.process) == ("/run/munge/munge.socket.2", "LISTEN", "munged")  # fmt: skip
    assert (pair.file.inode, pair.peer_inode, pair.unsent, pair.fd) == (882, 883, 4096, 1)


@pytest.mark.parametrize(
    ("row", "full"),
    [
        ("/dev/sda3 20G 20G 0 100% /var", True),
        ("/dev/sda3 ext4 1310720 1310720 0 100% /var", True),
        ("filer:/scratch 900T 897T 3.0T 100% /scratch", False),
        ("/dev/loop2 64M 64M 0 100% /snap/core/1", False),
    ],
)
def test_full_file_systems(row, full):
    assert one(Mount, row).full is full


def test_sdiag():
    rows = only(Statistic, read("""
        sdiag output at Tue Nov 14 22:14:20 2023 (1700000060)
        DBD Agent queue size: 9000
        Remote Procedure Call statistics by user
                bob     (    1002) count:4001   ave_time:36   total_time:659
    """))  # fmt: skip
    assert [(row.section, row.name, row.value) for row in rows] == [
        ("main", "sdiag output at", 1700000060), ("main", "DBD Agent queue size", 9000),
        ("rpc by user", "bob", 4001),
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("format", "text", "name", "value"),
    [
        ("slurm", "NodeName=cn[1-4] \\\nNodeAddr=10.0.0.[1-4] # rack", "NodeName", "cn[1-4] NodeAddr=10.0.0.[1-4]"),
        ("htcondor", "CONDOR_VIEW_HOST = $(CONDOR_HOST):9618", "CONDOR_VIEW_HOST", "$(CONDOR_HOST):9618"),
        ("pbs", "$pbsserver head", "$pbsserver", "head"),
        ("hosts", "10.0.0.1 head.example.org head", "10.0.0.1", "head.example.org head"),
        ("resolv", "nameserver 10.0.0.53", "nameserver", "10.0.0.53"),
        ("nsswitch", "hosts: files [NOTFOUND=return] dns", "hosts", "files [NOTFOUND=return] dns"),
    ],
)  # fmt: skip
def test_settings_with_and_without_a_known_format(format, text, name, value):
    text = f"# written by hand\n{text}\n"
    for row in (
        one(Setting, text),
        *read_settings(Source("live"), text.splitlines(), syntaxes()[format]),
    ):
        assert (row.format, row.line, row.name, row.value) == (format, 2, name, value)


def test_a_password_is_not_kept():
    rows = only(Setting, read("DbdHost=db\nStoragePass=hunter2"))
    assert [row.text for row in rows] == ["DbdHost=db", "StoragePass=[hidden]"]


@pytest.mark.parametrize("signal", ["SEGV", "SYS", "TRAP"])
def test_systemctl_status_shows_a_death_by_any_signal(analyze, signal):
    diagnosis = analyze(f"""
        slurmd.service - Slurm node daemon
           Active: failed (Result: core-dump) since Mon 2024-03-04 09:00:00 UTC
         Main PID: 812 (code=dumped, signal={signal})
    """)
    assert diagnosis.findings[0].key == f"killed-by-signal:slurmd:SIG{signal}"
