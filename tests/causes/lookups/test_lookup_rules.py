import pytest

from tests.support import ids, roots

HOSTS = (
    'open("/etc/hosts", O_RDONLY) = 6\nread(6, "127.0.0.1 localhost\\n", 4096) = 20\nclose(6) = 0\n'
)
CONNECT = 'connect(5, {{sa_family=AF_INET, sin_port=htons({}), sin_addr=inet_addr("192.0.2.53")}}, 16) = 0\n'
SOCKET = "socket(AF_INET, SOCK_DGRAM, 0) = 5\n" + CONNECT.format(53)
TIMEOUT = "poll([{fd=5, events=POLLIN}], 1, 5000) = 0 (Timeout)\n"
FILLER = 'write(9, "x", 1) = 1\n' * 200


def question(name):
    return "".join(f"\\{len(label):03o}{label}" for label in name.split(".")) + "\\0\\0\\1\\0\\1"


def query(name):
    return f'sendto(5, "ab\\1\\0\\0\\1\\0\\0\\0\\0\\0\\0{question(name)}", 40, 0, NULL, 0) = 40\n'


def miss(name):
    reply = f'recvfrom(5, "ab\\201\\203\\0\\1\\0\\0\\0\\0\\0\\0{question(name)}", 1024, 0, NULL, NULL) = 40\n'
    return SOCKET + query(name) + reply + "close(5) = 0\n"


def test_a_silent_server_is_named_with_the_query_and_the_time_lost(analyze):
    (finding,) = analyze(SOCKET + (query("db.example.org") + TIMEOUT) * 2).findings
    assert finding.id == "dns-timeout"
    assert all(part in finding.summary for part in ("192.0.2.53", "db.example.org", "10 s"))


def test_the_query_alone_shows_that_it_is_dns(analyze):
    assert roots(analyze(query("db.example.org") + TIMEOUT)) == ["dns-timeout"]


def test_an_event_loop_may_time_out(analyze):
    assert ids(analyze(TIMEOUT * 3)) == []


def test_a_miss_counts_when_the_program_complains(analyze):
    assert ids(analyze(FILLER + miss("old.example.org") + 'write(2, "no\\n", 3) = 3')) == [
        "name-not-resolved"
    ]


@pytest.mark.parametrize(
    "trace",
    [
        pytest.param(miss("9.2.0.192.in-addr.arpa") * 5, id="reverse"),
        pytest.param(miss("db.example.org") + CONNECT.format(80), id="found elsewhere"),
        pytest.param(miss("wpad") + FILLER, id="changes nothing"),
    ],
)
def test_misses_that_do_not_matter(analyze, trace):
    assert ids(analyze(trace)) == []


def test_the_hosts_file_in_a_loop(analyze):
    assert roots(analyze(HOSTS * 5)) == ["resolver-loop"]


def test_a_lookup_for_each_client_is_routine(analyze):
    assert ids(analyze(("accept(3, NULL, NULL) = 4\n" + HOSTS + "close(4) = 0\n") * 40)) == []


def test_a_lookup_for_each_request_on_an_open_connection_is_routine(analyze):
    request, reply = 'read(9, "status of job 12", 99) = 16\n', 'write(9, "running", 7) = 7\n'
    assert ids(analyze((HOSTS + request + reply) * 40)) == []
    assert roots(analyze((HOSTS * 10 + request + reply) * 40)) == ["resolver-loop"]


def test_its_own_questions_to_a_server_are_no_requests(analyze):
    talk = 'read(5, "a long greeting", 99) = 15\nwrite(5, "bye", 3) = 3\nclose(5) = 0\n'
    assert roots(analyze((HOSTS + CONNECT.format(25) + talk) * 40)) == ["resolver-loop"]


def test_a_filtered_trace_may_hide_the_requests(analyze):
    (finding,) = analyze('open("/etc/hosts", O_RDONLY) = 6\n' * 40).findings
    assert (finding.id, finding.confidence.value) == ("resolver-loop", "possible")


def test_resolving_at_start_up_is_routine(analyze):
    assert ids(analyze(HOSTS * 40 + FILLER * 2)) == []


@pytest.mark.parametrize(
    ("seconds", "expected"), [("0.800000", ["slow-name-service"]), ("0.000080", [])]
)
def test_a_name_service_is_judged_by_its_time(analyze, seconds, expected):
    diagnosis = analyze(f"""
        connect(4, {{sa_family=AF_UNIX, sun_path="/var/run/nslcd/socket"}}, 23) = 0 <0.000020>
        sendto(4, "\\0\\0\\0\\2", 4, MSG_NOSIGNAL, NULL, 0) = 4 <0.000010>
        poll([{{fd=4, events=POLLIN}}], 1, 60000) = 1 ([{{fd=4, revents=POLLIN}}]) <{seconds}>
    """)
    assert ids(diagnosis) == expected


def test_a_few_lookups_together_at_start_up_are_no_loop(analyze):
    assert ids(analyze(HOSTS * 3 + FILLER[: len(FILLER) // 10])) == []


@pytest.mark.parametrize("error", ["ENOENT", "ECONNREFUSED"])
def test_only_an_absent_nscd_is_called_harmless(analyze, error):
    call = 'connect(7, {sa_family=AF_UNIX, sun_path="/var/run/nscd/socket"}, 110) = '
    notes = analyze(f"{call}-1 {error}\n" * 40 + f"{call}0\n" + FILLER).notes
    assert any("nscd's ENOENT" in note for note in notes) == (error == "ENOENT")
