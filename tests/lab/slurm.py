"""A Slurm cluster from the machine's packages, and the faults that can be planted in it.

with Lab() as lab:
    cluster = Slurm(lab).start()
    cluster.stream_jobs()
    cluster.controller.pid("slurmctld")
"""

import secrets

from tests.lab import accounting
from tests.lab.hosts import USER
from tests.support import require_programs, wait_for

CONFIGURATION = "/etc/slurm/slurm.conf"
STATE = "/var/spool/slurmctld"
CONTROLLER_LOG = "/var/log/slurm/slurmctld.log"
NODE_LOG = "/var/log/slurm/slurmd.log"

# With a tree width of 2, the controller reaches the last two of these through the fourth.
TREE = ("cn01", "cn02", "cn03", "cn04", "vm01", "vm02")
RELAY, RELAYED = "cn04", ("vm01", "vm02")
# The energy poll sends a message down the tree every 2 s; a silent node is pinged after 6.
TREE_SETTINGS = "TreeWidth=2\nAcctGatherNodeFreq=2\nSlurmdTimeout=18\n"

SETTINGS = f"""\
ClusterName=lab
SlurmctldHost=ctl1
SlurmUser=slurm
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SlurmdParameters=config_overrides
StateSaveLocation={STATE}
SlurmdSpoolDir=/var/spool/slurmd
SlurmctldPidFile=/run/slurm/slurmctld.pid
SlurmdPidFile=/run/slurm/slurmd.pid
SlurmctldLogFile={CONTROLLER_LOG}
SlurmdLogFile={NODE_LOG}
ReturnToService=2
PartitionName=batch Nodes=ALL Default=YES State=UP
"""


class Slurm:
    """The hosts are ready when this is made, so their files can be changed before `start`."""

    def __init__(self, lab, nodes=("cn01", "cn02"), *, subnet="127.0.1", settings=""):
        require_programs("munged", "sbatch", "slurmctld", "slurmd")
        self.controller = lab.host("ctl1", f"{subnet}.100")
        self.nodes = {name: lab.host(name, f"{subnet}.{n}") for n, name in enumerate(nodes, 1)}
        lab.publish_names()
        node_lines = [
            f"NodeName={name} Port={port} CPUs=2 RealMemory=500\n"
            for port, name in enumerate(nodes, 17001)
        ]
        key = secrets.token_hex(32)
        for host in (self.controller, *self.nodes.values()):
            host.write(CONFIGURATION, SETTINGS + settings + "".join(node_lines))
            host.write("/etc/slurm/cgroup.conf", self._no_cgroups())
            host.write("/etc/munge/munge.key", key, mode=0o600)
            host.run("chown", "-R", "munge:", "/etc/munge")
            host.make_folders("munge", "/run/munge", "/var/lib/munge", "/var/log/munge")
            host.make_folders("slurm", "/run/slurm", "/var/log/slurm", "/var/spool/slurmd", STATE)
        self.controller.run("mount", "-t", "tmpfs", "-o", "size=64m,mode=755", "state", STATE)
        self.controller.run("chown", "slurm:", STATE)

    def _no_cgroups(self):
        # No cgroup file system is mounted on a lab host; 22.05 has no way to say so.
        if " 22." in self.controller.run("slurmd", "-V").stdout:
            return "CgroupPlugin=cgroup/v1\nCgroupAutomount=no\n"
        return "CgroupPlugin=disabled\n"

    def start(self, states=None):
        for host in (self.controller, *self.nodes.values()):
            self.start_munged(host)
        if accounting.CLUSTER_SETTINGS in self.controller.read(CONFIGURATION):
            accounting.start_database(self.controller)
            accounting.start_slurmdbd(self.controller)
            accounting.wait_for_log(self.controller, "started")
        self.controller.start("slurmctld", user="slurm")
        wait_for(lambda: "Running as primary" in self.controller.read(CONTROLLER_LOG), "slurmctld")
        for host in self.nodes.values():
            host.start("slurmd")
        wait_for(
            lambda: self.states() == (states or ["idle"] * len(self.nodes)), "the nodes to register"
        )
        return self

    def states(self):
        return self.controller.run("sinfo", "-h", "-N", "-o", "%t", check=False).stdout.split()

    def start_munged(self, host):
        host.run("munged", user="munge")

    def submit(self, script="true", *options, nodes=None):
        options = (*options, *([f"--nodelist={nodes}"] if nodes else []))
        sbatch = ("sbatch", "--parsable", "--output=/dev/null", *options, f"--wrap={script}")
        return self.controller.run(*sbatch, user=USER, check=False)

    def stream_jobs(self, pause=0.3):
        """Submit short jobs until `stop_jobs`, and return once one has finished."""
        before = self.jobs_finished()
        self.controller.path("/tmp/stream").touch()
        sbatch = "sbatch --quiet --output=/dev/null --wrap='srun true'"
        loop = f"while [ -e /tmp/stream ]; do {sbatch}; sleep {pause}; done"
        self.controller.start("sh", "-c", loop, user=USER)
        wait_for(lambda: self.jobs_finished() > before, "a job to finish")

    def stop_jobs(self):
        self.controller.path("/tmp/stream").unlink()

    def jobs_finished(self):
        return self.controller.read(CONTROLLER_LOG).count("WEXITSTATUS 0")

    def keep_submitting(self):
        """For a cluster that cannot finish a job."""
        loop = "while :; do sbatch --quiet --output=/dev/null --wrap=true; sleep 0.5; done"
        self.controller.start("sh", "-c", loop, user=USER)

    def write_on_nodes(self, path, script):
        for host in self.nodes.values():
            host.write(path, f"#!/bin/sh\n{script}\n", mode=0o755)

    def fill_state_directory(self):
        self.controller.run("dd", "if=/dev/zero", f"of={STATE}/filler", "bs=1M", check=False)

    def wait_for_log(self, text):
        wait_for(lambda: text in self.controller.read(CONTROLLER_LOG), f"slurmctld to log {text}")

    def claim_too_much_memory(self):
        """Restart the daemons with a slurm.conf that gives each node a petabyte."""
        for host in (self.controller, *self.nodes.values()):
            settings = host.read(CONFIGURATION).replace("SlurmdParameters=config_overrides", "")
            host.write(
                CONFIGURATION, settings.replace("CPUs=2 RealMemory=500", f"RealMemory={10**9}")
            )
        self.controller.stop("slurmctld")
        self.controller.start("slurmctld", user="slurm")
        for host in self.nodes.values():
            self.restart_slurmd(host)
        self.wait_for_log("Low RealMemory")

    def forget_nodes(self, host, names):
        """Restart a slurmd with a slurm.conf from before these nodes were added."""
        stale = tuple(f"NodeName={name} " for name in names)
        lines = host.read(CONFIGURATION).splitlines(keepends=True)
        host.write(CONFIGURATION, "".join(line for line in lines if not line.startswith(stale)))
        self.restart_slurmd(host)

    def restart_slurmd(self, host):
        host.stop("slurmd")
        starts = host.read(NODE_LOG).count("slurmd started on")
        host.start("slurmd")
        wait_for(lambda: host.read(NODE_LOG).count("slurmd started on") > starts, "slurmd")
