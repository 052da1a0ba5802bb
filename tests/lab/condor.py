"""An HTCondor pool on one host, from the trixie tree, and the faults that can be planted in it."""

from tests.lab.hosts import TRIXIE, USER, require_trixie
from tests.support import wait_for

NAME, ADDRESS = "cm.example.org", "127.0.0.10"
VIEW_HOST = "view.example.org"
JOB_LOG = f"/home/{USER}/job.log"

SETTINGS = f"""\
CONDOR_HOST = {NAME}
NETWORK_INTERFACE = {ADDRESS}
ENABLE_IPV6 = false
UID_DOMAIN = example.org
FILESYSTEM_DOMAIN = example.org
use SECURITY : HOST_BASED
ALLOW_WRITE = 127.0.0.*
ALLOW_DAEMON = 127.0.0.*
ALLOW_ADMINISTRATOR = 127.0.0.*
ALLOW_NEGOTIATOR = 127.0.0.*
SEC_DEFAULT_AUTHENTICATION_METHODS = FS
SEC_CLIENT_AUTHENTICATION_METHODS = FS
COLLECTOR_BOOTSTRAP_SSL_CERTIFICATE = false
DAEMON_LIST = MASTER COLLECTOR SCHEDD
CREATE_CORE_FILES = false
MAIL = /bin/true
PREEN =
# These three default to touching the machine's sysctls, cgroups and keyring.
ENABLE_KERNEL_TUNING = false
BASE_CGROUP =
DISCARD_SESSION_KEYRING_ON_STARTUP = false
"""

LOCKING = "ENABLE_USERLOG_LOCKING = true\nCREATE_LOCKS_ON_LOCAL_DISK = false\n"
WHOLE_POOL = """\
DAEMON_LIST = MASTER COLLECTOR NEGOTIATOR SCHEDD STARTD
RunBenchmarks = false
NEGOTIATOR_INTERVAL = 3
NEGOTIATOR_CYCLE_DELAY = 1
MOUNT_UNDER_SCRATCH =
"""
LONE_COLLECTOR = "USE_SHARED_PORT = false\n" + "".join(
    f"SEC_DEFAULT_{level} = OPTIONAL\n"
    for level in ("NEGOTIATION", "AUTHENTICATION", "ENCRYPTION", "INTEGRITY")
)

TOKENS = """\
USE_SHARED_PORT = false
SEC_USE_FAMILY_SESSION = false
SEC_ADVERTISE_MASTER_AUTHENTICATION = REQUIRED
SEC_ADVERTISE_MASTER_AUTHENTICATION_METHODS = IDTOKENS
SEC_CLIENT_AUTHENTICATION_METHODS = FS IDTOKENS
"""

HOLD_LOCK = f"""\
import fcntl, os, signal
log = open("{JOB_LOG}", "a")
fcntl.lockf(log, fcntl.LOCK_EX)
print(os.getpid(), end="", file=open("/tmp/locked", "w"), flush=True)
signal.pause()
"""


class Condor:
    def __init__(self, lab, settings=""):
        require_trixie()
        self._settings = settings
        self.host = self._install(lab, NAME, ADDRESS, settings)

    def _install(self, lab, name, address, settings):
        host = lab.host(name, address, system=TRIXIE)
        lab.publish_names()
        host.write("/etc/condor/config.d/10-base.conf", SETTINGS)
        host.write("/etc/condor/config.d/50-site.conf", settings)
        folders = ("/var/log", "/var/spool", "/var/lib", "/run", "/run/lock")
        host.make_folders("condor", *(f"{folder}/condor" for folder in folders))
        host.make_folders("condor", "/var/lib/condor/execute")
        return host

    def add_worker(self, lab):
        """Another host, whose master reports to this one's collector."""
        own = "DAEMON_LIST = MASTER\nMASTER_UPDATE_INTERVAL = 2\n"
        worker = self._install(lab, "wn01.example.org", "127.0.0.11", self._settings + own)
        worker.start("condor_master", "-f")
        return worker

    def start(self):
        """The master, which starts the collector and the schedd."""
        self.host.start("condor_master", "-f")
        wait_for(lambda: NAME in self._answer("condor_status", "-schedd"), "the schedd's ad")
        return self

    def start_collector(self):
        """A collector alone, which needs LONE_COLLECTOR."""
        self.host.start("condor_collector", "-f", "-p", "9618")
        wait_for(lambda: not self.host.run("condor_status", check=False).returncode, "a collector")
        return self

    def _answer(self, *command):
        return self.host.run(*command, check=False).stdout

    def log(self, daemon):
        return self.host.read(f"/var/log/condor/{daemon}Log")

    def _advertising(self, machines):
        ad = 'MyType = "Machine"\nName = "slot1@wn{0}"\nMyAddress = "<127.0.2.{0}:9618>"\n\n'
        self.host.write("/tmp/ads", "".join(ad.format(n + 1) for n in range(machines)))
        return "condor_advertise -multiple UPDATE_STARTD_AD /tmp/ads"

    def stream_ads(self):
        self.host.start("sh", "-c", f"while :; do {self._advertising(20)}; sleep 1; done")

    def advertise_from_unlisted_addresses(self):
        """Each ad comes from a new address, because the collector remembers a lookup."""
        source = "_CONDOR_BIND_ALL_INTERFACES=false _CONDOR_NETWORK_INTERFACE=127.0.3.$n"
        turn = f"ip address add 127.0.3.$n/8 dev lo; {source} {self._advertising(1)}; sleep 1"
        self.host.start("sh", "-c", f"for n in $(seq 250); do {turn}; done")

    def _submitting(self, universe):
        job = f"universe = {universe}\nexecutable = /bin/true\nlog = {JOB_LOG}\nqueue\n"
        self.host.write(f"/tmp/{universe}.submit", job)
        return f"cd && condor_submit -terse /tmp/{universe}.submit"

    def stream_jobs(self):
        """Submit short jobs, and return once one has finished. Local ones need no startd."""
        loop = f"while :; do {self._submitting('local')}; sleep 0.5; done"
        self.host.start("sh", "-c", loop, user=USER)
        wait_for(lambda: "Job terminated" in self.host.read(JOB_LOG), "a job to finish")

    def forward_to_itself(self):
        """Needs CONDOR_VIEW_HOST = VIEW_HOST. The collector's guard saw a name with no address."""
        self.host.append("/etc/hosts", f"{ADDRESS} {VIEW_HOST}\n")
        self.host.run("sh", "-c", self._advertising(1))
        wait_for(lambda: self.log("Collector").count("Updating") > 100, "the ad to circle")

    def lock_job_log(self):
        """Needs LOCKING. A user locks a job's log, and the schedd has an event to write there."""
        self.host.run("sh", "-c", self._submitting("vanilla"), user=USER)
        self.host.start("python3", "-c", HOLD_LOCK, user=USER)
        wait_for(lambda: self.host.read("/tmp/locked"), "the lock")
        self.host.start("condor_hold", "-all", user=USER)
        wait_for(lambda: "->" in self._answer("cat", "/proc/locks"), "the schedd to wait")
