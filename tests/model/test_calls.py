import pytest

from diag._model.calls import Call
from diag._model.source import Source


def call(name, args):
    return Call(Source("trace"), 1, 0, None, name, 3, args, "4", 4, None, None)


@pytest.mark.parametrize("fd", ["3", "3<UDP:[77]>", '3<UNIX-STREAM:[7->8,"/run/a"]>'])
def test_data_that_looks_like_a_decoration_stays_whole(fd):
    assert call("recvfrom", rf'{fd}, "\0<\0a", 9, 0, {{}}, [28 => 16]').data == b"\0<\0a"


def test_the_path_comes_after_a_folder_with_quotes_in_its_name():
    assert call("openat", r'AT_FDCWD</a\"b>, "/etc/hosts", O_RDONLY').path == "/etc/hosts"


@pytest.mark.parametrize(
    ("event", "tag"),
    [
        ("{EPOLLIN, {u32=70, u64=70}}", 70),
        ("{events=EPOLLIN, data={u32=70, u64=139637976727622}}", 70),
        ("{events=EPOLLIN, data=0x46}", 70),
        ("{events=0x1 /* EPOLLIN */, data=0x7f0000000046}", 70),
        ("{events=EPOLLIN, data=0}", 0),
    ],
)
def test_epolls_tag_as_each_strace_spells_it(event, tag):
    assert call("epoll_wait", f"5, [{event}], 1023, 2000").ready == {tag: {"IN"}}
