import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from diag._diagnose import diagnose
from diag._model.calls import Call
from diag._model.events import LibraryCall
from diag._model.payloads import decoded, discreet_line
from diag._model.source import Source
from diag._readers import read_paths
from diag._redaction import Redactor
from diag._report import Format
from diag._report.shorten import shorten
from tests.readers.reading import only, read
from tests.redaction.support import replaced
from tests.support import CAPTURES, report_of, run_diag, write_files

PRIVATE = re.compile(r"orion|vega|uni-x|alice|10\.1\.2\.|Zq81xk")
QUERY = r"\242\323\1\0\0\1\0\0\0\0\0\0\6vega07\5uni-x\3edu\0\0\1\0\1"
SERVER = '{sa_family=AF_INET, sin_port=htons(53), sin_addr=inet_addr("10.1.2.3")}'
SILENT_DNS = f"""\
9 10:00:00.0 openat(AT_FDCWD, "/scratch/alice/orion.out", O_WRONLY) = 3 <0.00001>
9 10:00:00.0 write(3, "echo Zq81xk\\n", 12) = 12 <0.00001>
9 10:00:00.0 socket(AF_INET, SOCK_DGRAM, IPPROTO_IP) = 4 <0.00001>
9 10:00:00.0 connect(4, {SERVER}, 16) = 0 <0.00001>
9 10:00:00.0 sendto(4, "{QUERY}", 34, MSG_NOSIGNAL, NULL, 0) = 34 <0.00001>
9 10:00:00.0 poll([{{fd=4, events=POLLIN}}], 1, 5000) = 0 (Timeout) <5.00001>
9 10:00:05.0 sendto(4, "{QUERY}", 34, MSG_NOSIGNAL, NULL, 0) = 34 <0.00001>
9 10:00:05.0 poll([{{fd=4, events=POLLIN}}], 1, 5000) = 0 (Timeout) <5.00001>
9 10:00:10.0 write(2, "request from alice@orion failed\\n", 32) = 32 <0.00001>
"""


def outline(diagnosis):
    findings = [(f.id, f.confidence, bool(f.explained_by)) for f in diagnosis.findings]
    inputs = [(each.kinds, each.lines, each.unread) for each in diagnosis.inputs]
    return diagnosis.verdict, findings, diagnosis.syscalls, inputs


def in_hex(trace):
    """As strace -xx spells it."""

    def spelled(found):
        return '"' + "".join(f"\\x{ord(byte):02x}" for byte in decoded(found[1])) + '"'

    return re.sub(r'"([^"]*)"', spelled, trace)


@pytest.mark.parametrize(
    ("text", "redacted"),
    [
        ("Nodes cn[01-04,07] down; cn02 too", "Nodes host-a[01-04,07] down; host-a02 too"),
        ("node vm-el6-008 of vm-el6-[008-010]", "node host-a6-008 of host-a6-[008-010]"),
        ("12.orion.hpc.uni-x.edu, ORION", "12.host-a.domain-a.domain-b.edu, host-a"),
        ("orion.uni-x.edu /j/3.orion.uni-.SC", "host-a.domain-a.edu /j/3.host-a.domain-a.SC"),
        ("bob@orion in /work/bob/x", "user-a@host-a in /work/user-a/x"),
        ("host=cn1 slurmd-cn1.log xcn1", "host=host-a1 slurmd-host-a1.log xcn1"),
        ("10.1.2.3:80 10.1.2.4 ::ffff:10.1.2.3", "198.18.0.1:80 198.18.0.2 ::ffff:198.18.0.1"),
        ("10.1.2.3 is 3.2.1.10.in-addr.arpa", "198.18.0.1 is 1.0.18.198.in-addr.arpa"),
        ("[fd00::7]:80 addrs=[fd00--7]-80", "[2001:2::1]:80 addrs=[2001-2--1]-80"),
        ("127.0.1.9", "127.18.0.1"),
        (
            "view.uni-x.edu: CONDOR_VIEW_HOST = view; ssh view; a view of view:9618",
            "host-a.domain-a.edu: CONDOR_VIEW_HOST = host-a; ssh host-a; a view of host-a:9618",
        ),
        (r'write(2, "a\norion.uni-x.edu\n")', r'write(2, "a\nhost-a.domain-a.edu\n")'),
        (r'sin_addr="\x0a\x01\x02\x03"', r'sin_addr="\xc6\x12\x00\x01"'),
    ],
)
def test_stand_ins(text, redacted):
    assert replaced(text) == redacted
    assert replaced(redacted) == redacted


@pytest.mark.parametrize(
    "text",
    [
        "0.0.0.0:80 [::]:80 127.0.0.1 ::1 localhost.localdomain root@localhost 255.255.255.0",
        "12:30:45 Foo::add libc.so.6 strcmp@libc.so.6 /etc/rc.local version 8.8.1.2 slurmd[412]:",
        "host=slurmctld slurmctld: started /usr/sbin/slurmd-wlm",
        "No route to host; the node is down; user slurm; deferrals because of node category limits",
    ],
)
def test_what_names_nobody_stays(text):
    assert replaced(text) == text


PIECES = [
    '"',
    "\\",
    "\\x4",
    "\\0",
    "(",
    ") = 1",
    "write(1",
    "<",
    ">",
    "[1-",
    "]",
    "a",
    "7",
    ".",
    ":",
]
PIECES += [
    "@",
    "host=",
    "org",
    "-",
    " ",
    "é",
    "\udcff",
    "sin_addr=",
    "MUNGE:",
    "{sa_family=",
    "}",
    ", ",
]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_any_text_can_be_hidden_redacted_and_shortened(text):
    call = Call(Source("trace"), 1, 0, None, "write", 5, text, "1", 1, None, None)
    (copy,) = Redactor().records([call])
    assert shorten(replaced(discreet_line(call.text)), 40).startswith("write(")
    assert copy.name == "write"


@pytest.mark.parametrize("spelling", [str, in_hex])
def test_records_lose_names_that_are_learned_only_later_and_keep_their_diagnosis(
    tmp_path, spelling
):
    write_files(tmp_path, {"trace": spelling(SILENT_DNS)})
    records = list(read_paths([tmp_path]))
    before = repr(records)
    copies = list(Redactor().records(records))
    assert repr(records) == before
    assert not PRIVATE.search(decoded(" ".join(c.text for c in copies if isinstance(c, Call))))
    assert outline(diagnose(copies)) == outline(diagnose(records))
    assert re.search(
        r"198\.18\.0\.1 .* host-a07\.domain-a\.edu", diagnose(copies).findings[0].summary
    )


@pytest.mark.parametrize("case", sorted(CAPTURES.glob("*/input")), ids=lambda p: p.parent.name)
def test_every_capture_keeps_its_diagnosis(case):
    records = list(read_paths([case]))
    copies = list(Redactor().records(records))
    assert outline(diagnose(copies)) == outline(diagnose(records))
    assert not re.search(r"example\.org|192\.0\.2\.|alice|MUNGE:Aw", repr(copies))


@pytest.mark.parametrize("format", [format.value for format in Format])
def test_no_format_has_the_names(tmp_path, format):
    write_files(tmp_path, {"orion.strace": SILENT_DNS})
    report = run_diag("analyze", ".", "--redact", "--format", format, cwd=tmp_path).stdout
    assert "dns-timeout" in report
    assert not PRIVATE.search(report)


def test_a_saved_capture_and_its_report_agree(tmp_path):
    write_files(tmp_path, {"trace": SILENT_DNS})
    saving = report_of("analyze", "trace", "--redact", "--save", "saved", cwd=tmp_path)
    assert saving["findings"][0]["id"] == "dns-timeout"
    assert report_of("analyze", tmp_path / "saved") == saving


def test_a_path_in_hex_keeps_its_bytes_before_a_digit():
    assert replaced(r"close(3<\x2f\x011>) = 0") == r"close(3</\0011>) = 0"


def test_the_data_of_a_library_call_is_not_kept():
    records = read('strlen("x") = 1\ncrypt("Zq81xk", "ab") = "x"\nfgets("Zq81xk", 9, 0x55) = 0x55')
    copies = only(LibraryCall, Redactor().records(records))
    assert len(copies) == 3
    assert not PRIVATE.search(" ".join(f"{each.args} {each.text}" for each in copies))
