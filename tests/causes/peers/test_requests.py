from tests.support import ids

ACCEPT = 'accept(3, {sa_family=AF_INET, sin_port=htons(4000), sin_addr=inet_addr("10.0.0.8")}, [16]) = 5\n'
LATE = """read(5, "GET /", 99) = 5 <0.000010>
nanosleep({{tv_sec=9, tv_nsec=0}}, NULL) = 0 <{}>
write(5, "200", 3) = 3 <0.000010>
write(5, "body", 4) = -1 EPIPE (Broken pipe) <0.000010>
close(5) = 0 <0.000010>
"""


def test_a_late_reply(analyze):
    (finding,) = analyze(ACCEPT + LATE.format("9.000100")).findings
    assert finding.id == "requester-hung-up" and "9 s in nanosleep" in finding.summary


def test_a_prompt_server_and_a_client_whose_idle_connection_closed(analyze):
    assert ids(analyze((ACCEPT + LATE.format("0.000100")) * 3)) == []
    assert ids(analyze("socket(AF_INET, SOCK_STREAM, 0) = 5\n" + LATE.format("9.000100"))) == []


def test_only_a_burst_of_undelivered_replies_counts(analyze):
    line = "[2024-01-05T{}] error: slurm_msg_sendto: address:port=10.0.0.8:{} msg_type=2004: Unexpected missing socket error\n"
    assert ids(analyze("".join(line.format(f"10:00:0{n}", 4000 + n) for n in range(6)))) == [
        "requester-hung-up"
    ]
    assert ids(analyze("".join(line.format(f"1{n}:00:00", 4000 + n) for n in range(6)))) == []


def requests(payload, apart):
    turn = [
        ACCEPT,
        f'read(5, "{payload}", 999) = 30\n',
        'write(5, "ok", 2) = 2\n',
        "close(5) = 0\n",
    ]
    return "".join(f"{1700000000 + n * apart:.6f} {call}" for n in range(60) for call in turn)


def test_a_qstat_loop_is_named(analyze):
    (finding,) = analyze(requests("+2+12+19+5carol+0+0", 0.01)).findings
    assert finding.id == "request-storm" and "carol" in finding.summary


def test_submissions_slow_polling_and_other_servers_are_no_storm(analyze):
    for trace in (
        requests("+2+1+1+5carol+0+0", 0.01),
        requests("+2+12+19+5carol+0+0", 1),
        requests("GET / HTTP/1.1", 0.01),
    ):
        assert ids(analyze(trace)) == []


def sdiag(now, since, count):
    return f"""*******************************************************
sdiag output at Tue Nov 14 22:13:20 2023 ({now})
Data since      Tue Nov 14 22:13:20 2023 ({since})
*******************************************************
Server thread count:  3

Remote Procedure Call statistics by message type
\tREQUEST_JOB_INFO                        ( 2003) count:{count}    ave_time:3300   total_time:1967112

Remote Procedure Call statistics by user
\tdave            (    1002) count:{count}   ave_time:3690   total_time:6598651
"""


def test_sdiag(analyze):
    midnight = 1700006400
    assert "dave" in analyze(sdiag(midnight + 910, midnight + 900, 900)).findings[0].summary
    months = sdiag(midnight + 100, midnight, 5_000_000)
    assert ids(analyze(months)) == []
    assert ids(analyze(months + sdiag(midnight + 110, midnight, 5_000_010))) == []
    assert ids(analyze(months + sdiag(midnight + 110, midnight, 5_000_900))) == ["request-storm"]


def test_a_cap_is_not_the_descriptor_limit(analyze):
    (finding,) = analyze("slurmctld: server_thread_count over limit (256), waiting").findings
    assert finding.id == "connection-cap" and "256" in finding.summary
    assert ids(analyze("slurmctld: error: Error on accept socket: Too many open files")) == [
        "fd-limit"
    ]
