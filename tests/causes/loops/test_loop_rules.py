import pytest

from tests.support import ids, roots

READY = "poll([{fd=4, events=POLLIN}], 1, 900) = 1 ([{fd=4, revents=POLLIN}])\n"
EMPTY = "epoll_wait(3, [], 64, 0) = 0\n"
SLEEP = "nanosleep({tv_sec=1, tv_nsec=0}, NULL) = 0\n"
EOF = 'read(4, "", 512) = 0\n'


def address(host, port):
    return f'{{sa_family=AF_INET, sin_port=htons({port}), sin_addr=inet_addr("{host}")}}'


def exchange(*, bound, to, origin, payload="a message of some length"):
    size = len(payload)
    return (
        f'sendto(5<UDP:[{bound}]>, "{payload}", {size}, 0, {address(*to)}, 16) = {size}\n'
        f'recvfrom(6<UDP:[0.0.0.0:700]>, "{payload}", 900, 0, {address(*origin)}, [16]) = {size}\n'
    )


def timed(lines, step):
    return "".join(
        f"{1700000000 + n * step:.6f} {line}\n" for n, line in enumerate(lines.splitlines())
    )


OWN = {"bound": "0.0.0.0:41000", "to": ("192.0.2.1", 700), "origin": ("192.0.2.1", 41000)}


def test_messages_come_back_from_its_own_port(analyze):
    assert roots(analyze(exchange(**OWN) * 3)) == ["self-message-loop"]


@pytest.mark.parametrize(
    "trace",
    [
        pytest.param((exchange(**OWN) + SLEEP) * 30, id="one update in each interval"),
        pytest.param(exchange(**OWN, payload="!") * 30, id="wake-up"),
        pytest.param(
            exchange(bound="0.0.0.0:123", to=("192.0.2.7", 123), origin=("192.0.2.7", 123)) * 30,
            id="peers on one port",
        ),
        pytest.param(
            exchange(bound="0.0.0.0:41000", to=("192.0.2.7", 700), origin=("192.0.2.8", 555)) * 30,
            id="one-way forwarding",
        ),
    ],
)
def test_look_alikes_of_a_message_loop(analyze, trace):
    assert ids(analyze(trace)) == []


def test_one_side_of_a_forwarding_cycle_is_only_possible(analyze):
    trace = exchange(bound="0.0.0.0:41000", to=("192.0.2.7", 700), origin=("192.0.2.7", 555)) * 30
    (finding,) = analyze(trace).findings
    assert (finding.id, finding.confidence.value) == ("forwarding-cycle", "possible")


def test_ignored_readiness_needs_no_clock(analyze):
    assert roots(analyze(READY * 4)) == ["poll-spin"]


def test_a_loop_that_moves_data_is_work(analyze):
    assert ids(analyze((READY + 'read(4, "data", 512) = 4\n') * 600)) == []


def test_polling_a_log_before_each_line_is_no_spin(analyze):
    line = 'write(4, "2026-01-02 03:04:05 up\\n", 23) = 23\n'
    assert ids(analyze((READY.replace("POLLIN", "POLLOUT") + line) * 20)) == []


def test_a_zero_time_out_needs_a_clock(analyze):
    assert roots(analyze(timed(EMPTY * 2000, 0.0005))) == ["poll-spin"]
    assert ids(analyze(EMPTY * 2000)) == []


def test_a_brief_spin_between_real_waits_is_normal(analyze):
    trace = (EMPTY * 300 + "epoll_wait(3, [], 64, 50) = 0\n") * 10
    assert ids(analyze(timed(trace, 0.0002))) == []


def test_end_of_file_explains_the_poll_spin(analyze):
    diagnosis = analyze((READY + EOF) * 3)
    assert (roots(diagnosis), ids(diagnosis)[1:]) == (["eof-spin"], ["poll-spin"])


def test_following_a_file_with_sleeps(analyze):
    assert ids(analyze((EOF + SLEEP) * 100)) == []


def test_epipe_then_close_is_routine(analyze):
    turn = 'accept(3, NULL, NULL) = 4\nwrite(4, "x", 1) = -1 EPIPE (Broken pipe)\nclose(4) = 0\n'
    assert "broken-pipe-retry" not in ids(analyze(turn * 30))


def test_a_spin_at_the_end_of_a_long_trace_is_found(analyze):
    work = 'write(9, "x", 1) = 1\n' * 70_000
    assert roots(analyze(work + EOF * 1500)) == ["eof-spin"]


def test_touching_new_files_is_work(analyze):
    trace = "".join(
        f'stat("/srv/{n}", 0x1000) = -1 ENOENT (No such file or directory)\n' for n in range(2000)
    )
    assert ids(analyze(trace)) == []


def test_draining_a_socket_is_no_busy_loop(analyze):
    assert (
        ids(analyze("read(4, 0x1000, 8) = -1 EAGAIN (Resource temporarily unavailable)\n" * 15))
        == []
    )
