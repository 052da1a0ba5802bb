import pytest

from tests.support import ids, roots

STAT = 'stat("/run/munge/munge.socket.2", 0x7ffc) = -1 ENOENT (No such file or directory)\n'
CONNECT = 'connect(5, {sa_family=AF_UNIX, sun_path="/run/munge/munge.socket.2"}, 110) = '


def test_munged_killed(analyze):
    diagnosis = analyze(CONNECT + "-1 ECONNREFUSED (Connection refused)")
    assert roots(diagnosis) == ["munge-down"]
    assert "left its socket" in diagnosis.findings[0].summary


def test_munged_that_starts_a_moment_later(analyze):
    assert ids(analyze(STAT * 3)) == ["munge-down"]
    assert ids(analyze(STAT * 3 + CONNECT + "0")) == []


def test_a_wrong_key_names_both_hosts_and_is_not_a_clock(analyze):
    (finding,) = analyze("""
        Jan  5 10:00:00 ctl slurmctld[9]: error: Munge decode failed: Invalid credential
        Jan  5 10:00:00 ctl slurmctld[9]: auth/munge: _print_cred: ENCODED: Thu Jan 01 00:00:00 1970
        Jan  5 10:00:00 ctl slurmctld[9]: error: slurm_unpack_received_msg: [[c4.lab]:4100] auth_g_verify: REQUEST_PING has authentication error: x
    """).findings
    assert finding.id == "munge-key-mismatch"
    assert "on ctl" in finding.summary and "munge -n | ssh c4 unmunge" in finding.confirm


def test_a_restricted_credential_is_not_a_wrong_key(analyze):
    assert (
        ids(
            analyze(
                "2024-01-05 10:00:00 +0000 Info:      Unauthorized credential for client UID=0 GID=0"
            )
        )
        == []
    )


def refusals(how, *minutes):
    return "".join(
        f"[2024-01-05T10:30:0{n}] error: Munge decode failed: {how} credential\n"
        f"[2024-01-05T10:30:0{n}] ENCODED: Fri Jan 05 10:{30 - ahead}:0{n} 2024\n"
        f"[2024-01-05T10:30:0{n}] DECODED: Fri Jan 05 10:30:0{n} 2024\n"
        for n, ahead in enumerate(minutes)
    )


@pytest.mark.parametrize(
    ("how", "ahead", "said"), [("Expired", 9, "9 min ahead"), ("Rewound", -7, "7 min behind")]
)
def test_clock_skew(analyze, how, ahead, said):
    (finding,) = analyze(refusals(how, ahead, ahead, ahead)).findings
    assert finding.id == "clock-skew" and said in finding.summary


def test_credentials_delayed_by_different_times_are_not_skew(analyze):
    assert ids(analyze(refusals("Expired", 6, 11, 19))) == []


def test_uid_mismatch(analyze):
    (finding,) = analyze(
        "slurmctld: error: Security violation, NODE_REGISTER RPC from uid=64030"
    ).findings
    assert finding.id == "uid-mismatch" and "64030" in finding.summary


def test_a_user_who_tries_an_administrators_command(analyze):
    assert ids(analyze("slurmctld: error: Security violation, UPDATE_NODE RPC from uid=1001")) == []
