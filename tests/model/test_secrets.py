import pytest

import diag
from diag._causes import catalogue
from diag._daemons import advice_for, profiles
from diag._daemons.advice import as_steps
from diag._model.payloads import decoded, discreet_line, spelled
from diag._model.secrets import without_secrets
from diag._report import Format
from tests.support import run_diag

# Each holds the secret "Zq81xk".
IN_ANY_TEXT = [
    "cred MUNGE:AwQFAAZq81xk+/ObZUd=: rejected",
    "SLURM_JWT=eyJhbGciOiJIUzI1NiJ9.Zq81xk.abc",
    "got eyJhbGciOiJIUzI1NiJ9.Zq81xk",
    "StoragePass=Zq81xk",
    "DB_PASSWORD = 'two Zq81xk'",
    "AWS_SECRET_ACCESS_KEY=/Zq81xk",
    '{"access_token": "Zq81xk"}',
    "password: Zq81xk",
    "bindpw Zq81xk",
    "Authorization: Basic Zq81xk",
    "X-SLURM-USER-TOKEN: Zq81xk",
    "mysql://slurm:Zq81xk@db/acct",
    "mysql -u slurm -pZq81xk acct",
    "tool --db-password Zq81xk",
    "curl -s -u bob:Zq81xk https://x",
    "curl --user 'bob:Zq81xk'",
    "sshpass -p Zq81xk ssh cn1",
    "sshpass -pZq81xk ssh cn1",
    "ipmitool -U admin -P Zq81xk -H bmc7",
    "ldapsearch -x -w 'two Zq81xk'",
    "redis-cli -a Zq81xk",
    "LICENSE_KEY=Zq81xk",
    "DB_CREDENTIALS=Zq81xk",
    "API_TOKEN=12/Zq81xk",
    "/data/token=Zq81xk/o.log",
    "/data/max_token=5/secret=Zq81xk",
    "GET /v1/jobs?token=a/Zq81xk",
    "mount -o dir=/x,password=a/Zq81xk",
    "PATH=/bin PASSWORD=a/Zq81xk",
    "ghp_0123456789Zq81xk0123",
    "-----BEGIN OPENSSH PRIVATE KEY-----\nb3BlZq81xk",
    "bob:$6$rounds=5000$Zq81xk/abcdef:19000",
    "claim <10.0.0.5:9618?sock=s>#1700000000#12#[Encryption=YES;]Zq81xk",
    'ClaimId = "Zq81xk"',
    'Sid = "Zq81xk:37:179819',
    "CONDOR_PRIVATE_INHERIT=SessionKey:Zq81xk",
    'Environment = "A=1 B=Zq81xk"',
    "Variable_List = PBS_O_HOME=/h,MINE=Zq81xk",
    "sbatch --export=ALL,MINE=Zq81xk job",
    "sbatch --wrap 'echo Zq81xk'",
    "#!/bin/sh\necho Zq81xk",
]
ONLY_IN_DATA = ["echo Zq81xk\n", "MINE=Zq81xk\0", "0\x1c\2\1\1\x80\6Zq81xk", "\x9a\xf1Zq81xk\xe0"]


def in_hex(text):
    return "".join(f"\\x{ord(character):02x}" for character in text)


@pytest.mark.parametrize("text", IN_ANY_TEXT)
def test_a_secret_is_hidden_in_a_log_and_in_a_write_to_one(text):
    hidden = without_secrets(f"error: {text}")
    assert "Zq81xk" not in hidden
    assert without_secrets(hidden) == hidden
    for spelling in (spelled, in_hex):
        line = discreet_line(f'write(3, "{spelling(f"12:00:00 {text}")}", 99) = 99')
        assert "Zq81xk" not in decoded(line)
        assert line.startswith('write(3, "12:00:00 ')
        assert line.endswith('", 99) = 99')


@pytest.mark.parametrize("data", ONLY_IN_DATA)
@pytest.mark.parametrize(
    "call",
    [
        'read(4, "{}"..., 64) = 64',
        'sendmsg(4, {{msg_name=NULL, msg_iov=[{{iov_base="{}", iov_len=9}}]}}, 0) = 9',
        'getrandom("{}", 16, 0) = 16',
        'libc.so.6->fwrite("{}", 1, 9, 0x55) = 9',
        'write(4, "{}...',
    ],
)
def test_data_of_unknown_kind_is_hidden(call, data):
    assert "Zq81xk" not in discreet_line(call.format(spelled(data)))


@pytest.mark.parametrize(
    "line",
    [
        'execve("/bin/job", ["job", "a]"], ["A=[1]", "MINE=Zq81xk"]) = 0',
        'execveat(3, "", ["job"], ["MINE=Zq81xk"], 0) = 0',
        'execve("/bin/job", ["job"], ["MINE=Zq81xk", "LONG...',
        'execve("/bin/tool", ["tool", "--token", "Zq81xk"], 0x7ffc /* 2 vars */) = 0',
        'execve("/bin/ipmitool", ["ipmitool", "-P", "Zq81xk"], 0x7ffc /* 2 vars */) = 0',
        'execve("/bin/curl", ["curl", "-u", "bob:Zq81xk"], 0x7ffc /* 2 vars */) = 0',
        'write(1</spool/job.2/script>, "10:00:00 Zq81xk", 9) = 9',
    ],
)
def test_environments_arguments_and_secret_files(line):
    assert "Zq81xk" not in discreet_line(line)


def test_a_secret_read_a_byte_at_a_time_is_hidden():
    assert discreet_line('read(0, "Z", 1) = 1') == 'read(0, "[hidden]", 1) = 1'


def test_an_environment_block_is_hidden():
    assert without_secrets("LANG=C\0MINE=Zq81xk\0") == "LANG=[hidden]"


def test_a_session_id_in_a_log_is_hidden():
    assert without_secrets("invalid session cm:37:1798199137:5, failing") == (
        "invalid session cm:[hidden], failing"
    )


@pytest.mark.parametrize(
    "line",
    [
        'openat(AT_FDCWD, "/etc/munge/munge.key", O_RDONLY) = -1 EACCES (Permission denied)',
        'sendto(3, "", 0, 0, {sa_family=AF_UNIX, sun_path="/run/x"}, 9) = 0',
        'recvfrom(3<UNIX:[1,"/run/x"]>, "\\1", 1, 0, {sin_addr=inet_addr("10.0.0.1")}, [16]) = 1',
        'write(2, "cannot start: no such node\\n", 27) = 27',
        "error: Munge decode failed: Expired credential",
        "passwd: files ldap",
        "StoragePass=/var/run/munge/munge.socket.2",
        "PasswordAuthentication=no",
        'openat(AT_FDCWD, "/data/sweep/max_token=512/lr=0.1/o.log", O_WRONLY) = 5',
        'openat(AT_FDCWD, "max_token=512/lr=0.1/o.log", O_WRONLY) = 5',
        "fsync(5</data/pass=2>) = 0",
        "df -h /data/max_token=512_lr=0.1; ls runs/sort_key=name/o.log",
        "limits: max_token=512, jwt_key=/srv/slurm/jwt.key",
        "ssh -p 22 cn1; mkdir -p /x; ipmitool -p 623 power status; curl -u bob https://x",
    ],
)
def test_what_is_no_secret_stays(line):
    assert discreet_line(line) == line


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("/data/token=Zq81xk/o.log", "/data/token=[hidden]/o.log"),
        ("fsync(5</data/token=Zq81xk>) = 0", "fsync(5</data/token=[hidden]>) = 0"),
        ("password=1234", "password=[hidden]"),
    ],
)
def test_only_the_value_is_hidden(text, shown):
    assert without_secrets(text) == shown


def test_no_advice_is_taken_for_a_secret():
    for cause in catalogue().values():
        texts = [*cause.confirm, *cause.fix]
        for advice in (advice_for(profile.name, cause.id) for profile in profiles()):
            texts += [*advice.details, *advice.confirm, *advice.fix]
        texts = [step.text for step in as_steps(texts)]
        assert list(map(discreet_line, texts)) == texts


def test_no_format_and_no_record_has_the_secret(tmp_path):
    (tmp_path / "trace").write_text(
        'openat(AT_FDCWD, "/var/log/d.log", O_WRONLY|O_APPEND) = 4\n'
        'read(5, "\\0\\0\\0\\274MUNGE:Zq81xk"..., 64) = 64\n'
        'write(4, "10:00:00 password=Zq81xk\\n", 25) = -1 ENOSPC (No space left on device)\n'
    )
    diagnosis = diag.analyze(tmp_path)
    assert "10:00:00 password=[hidden]" in diagnosis.findings[0].evidence[0].text
    assert "Zq81xk" not in repr(diagnosis)
    for format in Format:
        report = run_diag("analyze", tmp_path, "--format", format.value).stdout
        assert "disk-full" in report
        assert "Zq81xk" not in report
