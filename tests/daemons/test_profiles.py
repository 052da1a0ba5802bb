import os
import re

import pytest

from diag._daemons import advice_for, fact_kind, family_of, profile_named, recognise
from diag._daemons.patterns import Wording
from diag._model.node_sets import contains, expand, fold
from diag._state.state import State
from diag._state.trackers.failures import Failures
from tests.support import ROOT, report_of, run_diag

MANUAL = (ROOT / "docs/profiles.md").read_text()
(EXAMPLE, OWN_CAUSE), (LINE, EXPIRED) = (
    re.findall(rf"```{kind}\n(.*?)```", MANUAL, re.S) for kind in ("toml", "text")
)


@pytest.fixture
def site(tmp_path):
    """Writes a site's profile and a log, and gives the arguments that diagnose it."""

    def make(profile, log=LINE):
        (tmp_path / "site.toml").write_text(profile)
        (tmp_path / "messages").write_text(log)
        return tmp_path / "messages", {**os.environ, "DIAG_PROFILES": str(tmp_path)}

    return make


def test_the_example_in_the_manual(site):
    log, env = site(EXAMPLE)
    (finding,) = report_of("analyze", log, env=env)["findings"]
    assert finding["id"] == "connection-cap"
    assert "limit of 64" in finding["summary"]
    assert "systemctl reload licensed" in finding["fix"][0]


def test_the_manuals_cause_of_a_sites_own(site):
    log, env = site(OWN_CAUSE, EXPIRED)
    (finding,) = report_of("analyze", log, env=env)["findings"]
    assert (finding["key"], finding["ongoing"]) == ("license-expired:solver", True)
    assert finding["summary"] == "licensed has no valid license for solver."
    assert finding["confirm"] == ["licensectl show solver"]
    assert "refuses every checkout" in run_diag("explain", "license-expired", env=env).stdout
    assert report_of("analyze", log, "--ignore", "license-expired", env=env)["findings"] == []


@pytest.mark.parametrize(("feature", "place"), [("solver", "past"), ("mesher", "findings")])
def test_a_sites_cause_ends_with_the_message_that_it_declares(site, feature, place):
    renewed = f"Mar  4 09:13:00 lic1 licensed[812]: loaded a new license for {feature}\n"
    log, env = site(OWN_CAUSE, EXPIRED + renewed)
    assert report_of("analyze", log, env=env)[place][0]["key"] == "license-expired:solver"


def test_a_sites_cause_explains_what_it_leads_to(site):
    died = "Mar  4 09:12:5{} lic1 systemd[1]: licensed.service: {}\n"
    ends = ["Main process exited, code=exited, status=1", "Start request repeated too quickly"]
    log, env = site(OWN_CAUSE, EXPIRED + "".join(died.format(6, text) for text in ends))
    findings = report_of("analyze", log, env=env)["findings"]
    assert [(each["id"], each["explained_by"]) for each in findings] == [
        ("license-expired", None),
        ("crash-loop", "license-expired:solver"),
    ]


@pytest.mark.parametrize(
    ("right", "wrong", "complaint"),
    [
        ("license-expired = [", "licence-expired = [", "closest is 'license-expired'"),
        ("{feature} has expired", "{feture} has expired", "closest is 'feature'"),
        ('ended_by = "license-renewed"', 'ended_by = "renewed"', "no kind of fact 'renewed'"),
        ('on = "feature"', 'on = "host"', "has the field 'host'"),
        (', ended_by = "license-renewed", on = "feature"', "", "no cause uses"),
        ('license-renewed = ["loaded', '# "', "no wording states"),
        ("[facts]", "[facts]\ndisk-full = {}", "declared already"),
        ('["dies"]', '["die"]', "closest is 'dies'"),
        ('key = "{feature}"', 'key = "{name}"', "no field 'name'"),
        ('key = "{feature}"', 'level = "grave"', "one of lost-work"),
        ('key = "{feature}"', 'stated_by = ["expired"]', "no kind of fact 'expired'"),
        ("an expired license", "lost {feature}", "the last summary"),
        ("show {feature}", "show {feture}", "closest is 'feature'"),
        (
            '"licensectl show {feature}"',
            '{ when = "!runing", text = "id" }',
            "closest is 'running'",
        ),
        ("fix = ", "# ", "has no fix"),
        (
            "causes.license-expired]",
            'causes.disk-full]\nstated_by = ["license-expired"]',
            "is taken",
        ),
    ],
)
def test_a_cause_that_is_declared_wrongly_is_a_clear_error(site, right, wrong, complaint):
    assert right in OWN_CAUSE
    log, env = site(OWN_CAUSE.replace(right, wrong), EXPIRED)
    run = run_diag("analyze", log, env=env)
    said = " ".join(run.stderr.split())
    assert run.returncode == 2
    assert "site.toml" in said and complaint in said and "Traceback" not in said


def test_a_released_profile_may_use_any_kind_and_any_field(site):
    kinds = (ROOT / "tests/daemons/released-kinds.txt").read_text().split()
    wordings = "".join(f'{kind} = ["never said {{anything}}"]\n' for kind in kinds)
    log, env = site(f'name = "slurmd"\n[last_words]\n{wordings}')
    assert run_diag("analyze", log, env=env).returncode == 3


def test_code_cannot_ask_for_what_does_not_exist():
    with pytest.raises(LookupError, match="closest is 'disk-full'"):
        fact_kind("disc-full")
    for error in ("ENOSPACE", "ENOENT"):
        with pytest.raises(LookupError, match=error):
            list(State()[Failures].of(error))


@pytest.mark.parametrize("job", ["12", "12_4", "12.0", "12[4].head.example.org"])
def test_the_forms_of_a_job(job):
    assert Wording("job {job} failed").match(f"job {job} failed") == (0, {"job": job})


def test_the_working_directory_is_not_read(site):
    log, _ = site(EXAMPLE)
    assert report_of("analyze", log, cwd=log.parent)["findings"] == []


def test_a_site_extends_a_built_in_profile(site):
    profile = 'name = "slurmctld"\n[advice.disk-full]\nfix = ["Call storage."]'
    log, env = site(
        profile, "slurmctld: error: Error writing file /s/job_state.new, No space left on device"
    )
    (finding,) = report_of("analyze", log, env=env)["findings"]
    assert finding["fix"] == ["Call storage."]
    assert "StateSaveLocation" in finding["confirm"][0]


def test_a_sites_wording_leaves_the_built_in_ones_in_their_order(site):
    profile = 'name = "generic"\n[messages]\ndisk-full = ["the volume is full"]'
    line = LINE.partition("warning")[0] + "inotify watch for /srv/a: No space left on device\n"
    log, env = site(profile, line)
    findings = report_of("analyze", log, env=env)["findings"]
    assert [each["id"] for each in findings] == ["inotify-limit"]


@pytest.mark.parametrize("field", ["pid", "status"])
def test_a_word_where_a_number_is_usual_is_no_number(site, field):
    profile = f'name = "licensed"\n[messages]\nchild-died = ["{{name}} is {{{field}=lost|gone}}"]'
    log, env = site(profile, LINE.partition("warning")[0] + "worker is lost\n")
    assert report_of("analyze", log, env=env)["verdict"] == "inconclusive"


@pytest.mark.parametrize(
    ("profile", "complaint"),
    [
        ("name = ", "Invalid value"),
        ("ports = [1]", "no name"),
        ('name = "x"\nport = [1]', "closest is 'ports'"),
        ('name = "x"\nports = ["http"]', "ports[0] must be a number"),
        ('name = "x"\nfamily = "LSF"', "no family 'LSF'"),
        ('name = "x"\n[messages]\ndisk-ful = ["a"]', "closest is 'disk-full'"),
        ('name = "x"\n[messages]\ndisk-full = ["at {path"]', "braces"),
        ('name = "x"\n[messages]\ndisk-full = ["{path}"]', "fixed word"),
        ('name = "x"\n[advice.disk-full]\nfixes = ["a"]', "closest is 'fix'"),
        ('name = "x"\n[advice.disk-full]\nfix = [{text = "a", before = "v2"}]', "version such as"),
        ('name = "x"\n[advice.disc-full]\nfix = ["a"]', "no cause 'disc-full'"),
    ],
)
def test_a_bad_profile_is_a_clear_error(site, profile, complaint):
    log, env = site(profile)
    run = run_diag("analyze", log, env=env)
    said = " ".join(run.stderr.split())
    assert run.returncode == 2
    assert "site.toml" in said and complaint in said and "Traceback" not in said


def test_a_profile_that_anyone_can_change_is_refused(site):
    log, env = site(EXAMPLE)
    (log.parent / "site.toml").chmod(0o666)
    assert "anyone can write" in " ".join(run_diag("analyze", log, env=env).stderr.split())


def test_a_relative_folder_is_refused(site):
    log, env = site(EXAMPLE)
    run = run_diag("analyze", log, env=env | {"DIAG_PROFILES": "."})
    assert run.returncode == 2 and "absolute" in run.stderr


def test_advice_falls_back_to_the_family():
    assert "CONDOR_VIEW_HOST" in advice_for("condor_co", "self-message-loop").confirm[0].text
    assert "nss_ldap" in advice_for("pbs_mom", "fd-reuse-after-close").details[0].text
    assert "DNS" in advice_for("slurmdbd", "name-not-resolved").fix[0].text


@pytest.mark.parametrize(
    ("name", "daemon"),
    [
        ("PBS_Server", "pbs_server"),
        ("condor_sc", "condor_schedd"),
        ("condor_collecto", "condor_collector"),
        ("condor_scheduniv_exec.7.0", "condor_dagman"),
        ("slurm", None),
        ("kernel", None),
    ],
)
def test_names(name, daemon):
    assert getattr(profile_named(name), "name", None) == daemon


@pytest.mark.parametrize(
    ("message", "kind", "fields"),
    [
        (
            "agent/is_node_resp: node:c7 rpc:1008 : Socket timed out on send/recv operation",
            "peer-timed-out",
            {"host": "c7"},
        ),
        (
            "error: _forward_thread: failed to c7 (10.0.0.7:6818): Connection refused",
            "connection-failed",
            {"host": "c7", "port": "6818"},
        ),
        (
            "error: Nodes c[1-3,9],gpu2 not responding, setting DOWN",
            "peer-not-responding",
            {"hosts": "c[1-3,9],gpu2"},
        ),
        (
            "error: slurm_persist_conn_open_without_init: failed to open persistent connection to db:6819: No route to host",
            "link-down",
            {"host": "db"},
        ),
        (
            "attempt to connect to <[2001:db8::1]:9618> failed: timed out after 20 seconds.",
            "connection-failed",
            {"port": "9618"},
        ),
        (
            "WARNING: Saw slow DNS query, which may impact entire system: getnameinfo(10.0.0.9) took 10.010243 seconds.",
            "dns-silent",
            {"seconds": "10.010243"},
        ),
        ("errno: 28 (No space left on device)", "disk-full", {}),
        (
            "PBS_Server;LOG_ERROR::Too many open files (24) in accept_conn, accept failed",
            "descriptors-exhausted",
            {},
        ),
        ("c12;node down: communication closed", "peer-not-responding", {"hosts": "c12"}),
        (
            "Out of memory: Killed process 4120 (slurmctld) total-vm:9000kB",
            "out-of-memory",
            {"victim": "slurmctld"},
        ),
        (
            "nfs: server filer.example.org not responding, still trying",
            "filesystem-hung",
            {"server": "filer.example.org"},
        ),
        ("INFO: task pbs_mom:912 blocked for more than 120 seconds.", "task-hung", {"pid": "912"}),
        ("Failed to add inotify watch for /srv/a: No space left on device", "inotify-limit", {}),
        ("cannot write /srv/a.db: No space left on device", "disk-full", {"path": "/srv/a.db"}),
        ("error: Could not open stdout file /home/u/o.txt: Disk quota exceeded", "harmless", {}),
    ],
)
def test_messages(message, kind, fields):
    (statement,) = recognise(message) or recognise(message, family_of("PBS"))
    assert statement.kind == kind
    assert fields.items() <= statement.fields.items()


def test_a_wording_matches_whole_words_in_order():
    wording = Wording("lost {count} ... {peer|node} {host}")
    assert wording.match("we LOST 3 of them to node c1.") == (3, {"count": "3", "host": "c1"})
    assert wording.match("node c1 lost 3") is None
    assert wording.match("unlost 3 node c1") is None


@pytest.mark.timeout(60)
@pytest.mark.parametrize(
    "filler", ["a", "/a", "1:", " ", "Node a has low ", "fatal: ", "[", "a.a-"]
)
def test_hostile_messages_do_not_blow_up(filler):
    words = " no space left on device address already in use permission denied node has low size "
    assert "descriptors-exhausted" not in [s.kind for s in recognise(filler * 100_000 + words)]
    message = f"{filler * 2000} accept: Too many open files"
    assert "descriptors-exhausted" in [statement.kind for statement in recognise(message)]


def test_node_ranges():
    assert expand("cn[08-10],vm1") == ("cn08", "cn09", "cn10", "vm1")
    assert contains("cn[08-10],r[1-2]n[1-4]", "r2n3") and not contains("cn[08-10]", "cn8")
    assert contains("a1,n[8-999999999]x", "n12x") and not contains("a1,n[8-12]x", "a12")
    assert fold(["cn09", "cn10", "cn08"]) == "cn[08-10]"


@pytest.mark.parametrize(
    "nodes", ["n[1-999999999]", "a[1-999]b[1-999]c[1-999]", "n[3-", "@all[1]", "n[9-1]"]
)
def test_a_huge_or_malformed_range_is_left_as_written(nodes):
    assert expand(nodes) == (nodes,)


@pytest.mark.parametrize(("kind", "daemon"), [("DGRAM", "condor_collector"), ("STREAM", None)])
def test_only_the_udp_port_names_a_collector(analyze, kind, daemon):
    diagnosis = analyze(f"""
        socket(AF_INET, SOCK_{kind}, 0) = 3
        bind(3, {{sa_family=AF_INET, sin_port=htons(9618), sin_addr=inet_addr("0.0.0.0")}}, 16) = 0
    """)
    assert diagnosis.process == daemon


def test_a_profile_may_begin_with_a_byte_order_mark(site):
    log, env = site("\ufeff" + EXAMPLE)
    assert report_of("analyze", log, env=env)["findings"][0]["id"] == "connection-cap"
