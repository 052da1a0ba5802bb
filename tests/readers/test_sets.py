from diag._model.calls import Call
from diag._readers import read_paths
from diag._readers.limits import MOST_OPEN
from tests.readers.reading import only
from tests.support import write_files


def order(folder, files):
    write_files(folder, files)
    return [(call.tid, call.name) for call in only(Call, read_paths([folder]))]


def test_files_merge_across_midnight(tmp_path):
    assert order(tmp_path, {
        "t.100": "23:59:59.1 getpid() = 100\n00:00:02.0 getuid() = 0",
        "t.101": "00:00:01.0 getgid() = 0",
    }) == [(100, "getpid"), (101, "getgid"), (100, "getuid")]  # fmt: skip


def test_an_accept_gets_its_number_when_it_returns(tmp_path):
    assert order(tmp_path, {
        "t.100": '10:00:00.0 accept(3, NULL, NULL) = 7\n10:00:05.0 read(7, "", 1) = 0',
        "t.101": "10:00:02.0 close(7) = 0",
    }) == [(101, "close"), (100, "accept"), (100, "read")]  # fmt: skip


def test_numbered_recordings_are_not_tasks(tmp_path):
    files = {"run.1": "10:00:03.0 getpid() = 5", "run.2": "10:00:01.0 getuid() = 0"}
    assert order(tmp_path, files) == [(0, "getpid"), (0, "getuid")]


def test_more_tasks_at_once_than_files_may_be_open(tmp_path):
    tids = range(100, 120 + MOST_OPEN)
    files = {f"t.{tid}": f"10:00:00.{tid} getpid() = 9\n10:00:09.0 getuid() = 0" for tid in tids}
    assert sorted(order(tmp_path, files)) == [
        (t, name) for t in tids for name in ("getpid", "getuid")
    ]
