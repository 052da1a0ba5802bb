"""Each scenario brings a lab to one state, and returns the host and the daemon to look at."""

import errno
import os
import re
import time

from diag._causes.jobs.stalled_scripts import TOO_LONG
from tests.lab import accounting, condor, slurm, sshd
from tests.lab.hosts import USER
from tests.support import require_programs, wait_for

SCENARIOS = {}
PROLOG, EPILOG = "/etc/slurm/prolog", "/etc/slurm/epilog"

FILTER = """\
table inet site {
    chain input {
        type filter hook input priority 0
        tcp dport 17001 drop
    }
}
"""

FAILING_SERVER = """\
import ctypes, os, struct, sys
folder, error = sys.argv[1], int(sys.argv[2])
os.mkdir(folder)
device = os.open("/dev/fuse", os.O_RDWR)
options = f"fd={device},rootmode=40000,user_id=0,group_id=0".encode()
assert ctypes.CDLL(None).mount(b"filer:/export", folder.encode(), b"fuse", 0, options) == 0
unique = os.read(device, 1 << 20)[8:16]
os.write(device, struct.pack("Ii8s4I4xI", 40, 0, unique, 7, 22, 0, 0, 4096))
open("/tmp/mounted", "w")
while request := os.read(device, 1 << 20):
    if error:
        os.write(device, struct.pack("Ii8s", 16, -error, request[8:16]))
"""

SILENT_DNS = """\
import signal, socket
server = socket.socket(type=socket.SOCK_DGRAM)
server.bind(("127.0.0.53", 53))
open("/tmp/listening", "w")
signal.pause()
"""


def scenario(function):
    SCENARIOS[function.__name__.replace("_", "-")] = function
    return function


@scenario
def slurm_idle(lab):
    return slurm.Slurm(lab).start().controller, "slurmctld"


@scenario
def slurm_jobs(lab):
    cluster = slurm.Slurm(lab).start()
    cluster.stream_jobs()
    return cluster.controller, "slurmctld"


@scenario
def slurm_relay(lab):
    cluster = slurm.Slurm(lab, slurm.TREE, settings=slurm.TREE_SETTINGS).start()
    return cluster.nodes[slurm.RELAY], "slurmd"


@scenario
def slurm_stale_relay(lab):
    cluster = slurm.Slurm(lab, slurm.TREE, settings=slurm.TREE_SETTINGS).start()
    relay = cluster.nodes[slurm.RELAY]
    sshd.trust(relay, [relay])  # the confirm command logs in to it
    cluster.forget_nodes(relay, slurm.RELAYED)
    wait_for(lambda: "can't find address" in relay.read(slurm.NODE_LOG), "a message to relay")
    return relay, "slurmd"


@scenario
def slurm_state_full(lab):
    cluster = slurm.Slurm(lab).start()
    cluster.fill_state_directory()
    cluster.keep_submitting()
    cluster.wait_for_log("No space left")
    return cluster.controller, "slurmctld"


@scenario
def slurm_munged_down(lab):
    cluster = slurm.Slurm(lab).start()
    cluster.controller.stop("munged")
    cluster.nodes["cn01"].start("sh", "-c", "while :; do squeue; sleep 1; done")
    cluster.wait_for_log("Munge decode failed")
    return cluster.controller, "slurmctld"


@scenario
def slurm_deleted_log(lab):
    cluster = slurm.Slurm(lab).start()
    cluster.stream_jobs()
    cluster.controller.path(slurm.CONTROLLER_LOG).unlink()
    return cluster.controller, "slurmctld"


@scenario
def slurm_key_mismatch(lab):
    cluster = slurm.Slurm(lab, subnet="192.0.2").start()
    sshd.trust(cluster.controller, lab.hosts.values())
    node = cluster.nodes["cn01"]
    node.stop("munged")
    node.append("/etc/munge/munge.key", "another")
    cluster.start_munged(node)
    node.start("sh", "-c", "while :; do squeue; sleep 1; done")
    cluster.wait_for_log("Invalid credential")
    return cluster.controller, "slurmctld"


@scenario
def slurm_low_memory(lab):
    cluster = slurm.Slurm(lab, subnet="192.0.2").start()
    sshd.trust(cluster.controller, lab.hosts.values())
    cluster.claim_too_much_memory()
    return cluster.controller, "slurmctld"


@scenario
def slurm_config_mismatch(lab):
    cluster = slurm.Slurm(lab, subnet="192.0.2").start()
    sshd.trust(cluster.controller, lab.hosts.values())
    cluster.nodes["cn01"].append(slurm.CONFIGURATION, "MessageTimeout=20\n")
    cluster.restart_slurmd(cluster.nodes["cn01"])
    cluster.wait_for_log("different slurm.conf")
    return cluster.controller, "slurmctld"


@scenario
def slurm_controller_down(lab):
    cluster = slurm.Slurm(lab).start()
    cluster.controller.stop("slurmctld")
    return cluster.nodes["cn01"], "slurmd"


def _with_prolog(lab, script):
    cluster = slurm.Slurm(lab, ["cn01"], subnet="192.0.2", settings=f"Prolog={PROLOG}\n")
    sshd.trust(cluster.controller, lab.hosts.values())
    cluster.write_on_nodes(PROLOG, script)
    cluster.start().submit()
    return cluster


@scenario
def slurm_failing_prolog(lab):
    cluster = _with_prolog(lab, "echo the scratch check fails; exit 3")
    cluster.wait_for_log("DRAIN")
    return cluster.nodes["cn01"], "slurmd"


@scenario
def slurm_hung_prolog(lab):
    cluster = _with_prolog(lab, "mkfifo /tmp/licence; cat /tmp/licence")
    node = cluster.nodes["cn01"]
    wait_for(node.path("/tmp/licence").exists, "the prolog")
    return node, "slurmd"


@scenario
def slurm_missing_library(lab):
    cluster = slurm.Slurm(lab, ["cn01"])
    node = cluster.nodes["cn01"]
    library = re.search(r"/\S+/libmunge\.so\S*", node.run("ldconfig", "-p").stdout)[0]
    folder = os.path.dirname(os.path.realpath(library))
    node.run("mkdir", "/tmp/upper", "/tmp/work")
    layers = f"lowerdir={folder},upperdir=/tmp/upper,workdir=/tmp/work"
    node.run("mount", "-t", "overlay", "-o", layers, "libraries", folder)
    node.run("sh", "-c", f"rm {folder}/libmunge.so*")
    node.run("slurmd", "-D", check=False)
    return node, "slurmd"


@scenario
def slurm_corrupt_state(lab):
    cluster = slurm.Slurm(lab, ["cn01"]).start()
    head = cluster.controller
    cluster.submit("sleep 600")
    head.stop("slurmctld")
    head.run("truncate", "--size=-200", f"{slurm.STATE}/job_state")
    head.run("slurmctld", "-D", user="slurm", check=False)
    return head, "slurmctld"


@scenario
def slurm_accounting(lab):
    cluster = slurm.Slurm(lab, settings=accounting.CLUSTER_SETTINGS).start()
    cluster.stream_jobs()
    return cluster.controller, "slurmdbd"


@scenario
def slurm_wrong_password(lab):
    head = slurm.Slurm(lab, ()).controller
    head.run("munged", user="munge")
    accounting.start_database(head)
    accounting.start_slurmdbd(head, "last-years")
    accounting.wait_for_log(head, "Access denied")
    return head, "slurmdbd"


@scenario
def slurm_filtered_port(lab):
    require_programs("nft")
    settings = "SlurmdTimeout=9\nMessageTimeout=3\nTCPTimeout=1\n"
    cluster = slurm.Slurm(lab, subnet="192.0.2", settings=settings).start()
    sshd.trust(cluster.controller, lab.hosts.values())
    cluster.nodes["cn01"].run("nft", "-f", "-", input=FILTER)
    cluster.wait_for_log("not responding")
    return cluster.controller, "slurmctld"


@scenario
def slurm_black_hole(lab):
    """Every job needs a file that one of three nodes lacks."""
    cluster = slurm.Slurm(lab, ["cn01", "cn02", "cn03"], subnet="192.0.2").start()
    sshd.trust(cluster.controller, lab.hosts.values())
    for name in ("cn02", "cn03"):
        cluster.nodes[name].write("/opt/model", "")
    for n in range(36):
        options = ("--output=/dev/null", f"--nodelist=cn0{n % 3 + 1}", "--wrap=cat /opt/model")
        cluster.controller.run("sbatch", *options, user=USER)
    wait_for(lambda: not cluster.controller.run("squeue", "-h").stdout, "the jobs to end")
    return cluster.controller, "slurmctld"


@scenario
def slurm_dead_node(lab):
    node = slurm.Slurm(lab, ["cn01"]).start().nodes["cn01"]
    node.kill("slurmd")
    return node, "slurmd"


@scenario
def slurm_frozen_controller(lab):
    head = slurm.Slurm(lab, ["cn01"], subnet="192.0.2").start().controller
    head.processes("slurmctld")[0].suspend()
    return head, "slurmctld"


@scenario
def slurm_stale_scratch(lab):
    cluster = slurm.Slurm(lab, ["cn01"], subnet="192.0.2", settings=f"Epilog={EPILOG}\n")
    node = cluster.nodes["cn01"]
    sshd.trust(cluster.controller, lab.hosts.values())
    mount_failing(node, "/scratch", errno.ESTALE)
    cluster.write_on_nodes(EPILOG, "exec 2>&1; /bin/mkdir /scratch/done.$SLURM_JOB_ID")
    cluster.start().submit()
    wait_for(lambda: cluster.states() == ["drain"], "the epilog to fail")
    return node, "slurmd"


def mount_failing(host, folder, error):
    """Mount a file system whose server answers everything with this errno; with 0, nothing."""
    host.start("python3", "-c", FAILING_SERVER, folder, error)
    wait_for(host.path("/tmp/mounted").exists, "the mount")


def troubled_cluster(lab):
    """Six nodes: idle, drained, slurmd dead, INVAL, stuck COMPLETING and firewalled."""
    require_programs("nft")
    settings = f"Epilog={EPILOG}\nSlurmdTimeout=15\nMessageTimeout=5\nTCPTimeout=1\n"
    names = [f"cn{n:02}" for n in range(1, 7)]
    cluster = slurm.Slurm(lab, names, subnet="192.0.2", settings=settings)
    head, nodes = cluster.controller, cluster.nodes
    for host in lab.hosts.values():
        lines = host.read(slurm.CONFIGURATION).replace("SlurmdParameters=config_overrides", "")
        lines = lines.replace("17004 CPUs=2 RealMemory=500", f"17004 RealMemory={10**9}")
        host.write(slurm.CONFIGURATION, lines.replace("CPUs=2 ", ""))
    cluster.write_on_nodes(EPILOG, "true")
    nodes["cn05"].write(EPILOG, "#!/bin/sh\nmkfifo /tmp/licence; cat /tmp/licence\n", mode=0o755)
    sshd.trust(head, lab.hosts.values())
    cluster.start(["idle", "idle", "idle", "inval", "idle", "idle"])
    cluster.submit(nodes="cn05")
    wait_for(nodes["cn05"].path("/tmp/licence").exists, "the epilog")
    hung = time.monotonic()
    head.run("scontrol", "update", "NodeName=cn02", "State=DRAIN", "Reason=bad DIMM")
    nodes["cn03"].kill("slurmd")
    nodes["cn06"].run("nft", "-f", "-", input=FILTER.replace("17001", "17006"))
    wait_for(lambda: all("*" in cluster.states()[n] for n in (2, 5)), "two nodes to be missed")
    time.sleep(max(0, hung + TOO_LONG - time.monotonic()))
    return cluster


@scenario
def slurm_troubles(lab):
    return troubled_cluster(lab).controller, "slurmctld"


def odd_cluster(lab):
    """Eight nodes with networks and sshd of their own. Four are odd, each in its way."""
    cluster = slurm.Slurm(lab, [f"cn{n:02}" for n in range(1, 9)], subnet="192.0.2").start()
    sshd.trust(cluster.controller, lab.hosts.values())
    nodes = cluster.nodes
    nodes["cn02"].path(slurm.NODE_LOG).unlink()
    nodes["cn03"].append(slurm.CONFIGURATION, "MessageTimeout=20\n")
    cluster.restart_slurmd(nodes["cn03"])
    nodes["cn05"].run("ip", "link", "set", "eth0", "down")
    sshd.start_sshd(nodes["cn07"], "ForceCommand sleep 1000\n")
    return cluster


@scenario
def slurm_fleet(lab):
    return odd_cluster(lab).controller, "slurmctld"


@scenario
def condor_idle(lab):
    return condor.Condor(lab, condor.LOCKING).start().host, "condor_schedd"


@scenario
def condor_jobs(lab):
    pool = condor.Condor(lab, condor.LOCKING).start()
    pool.stream_jobs()
    pool.stream_ads()
    return pool.host, "condor_schedd"


@scenario
def condor_locked_log(lab):
    pool = condor.Condor(lab, condor.LOCKING).start()
    pool.lock_job_log()
    return pool.host, "condor_schedd"


@scenario
def condor_self_forward(lab):
    settings = f"{condor.LONE_COLLECTOR}CONDOR_VIEW_HOST = {condor.VIEW_HOST}\n"
    pool = condor.Condor(lab, settings).start_collector()
    pool.forward_to_itself()
    return pool.host, "condor_collector"


@scenario
def condor_silent_dns(lab):
    """The collector looks up each client's name, and the clients are in no hosts file."""
    pool = condor.Condor(lab, f"{condor.LONE_COLLECTOR}ALLOW_WRITE = *.example.org\n")
    host = pool.start_collector().host
    host.start("python3", "-c", SILENT_DNS)
    wait_for(host.path("/tmp/listening").exists, "the name server")
    host.write("/etc/resolv.conf", "nameserver 127.0.0.53\noptions timeout:2\n")
    host.write("/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n")
    pool.advertise_from_unlisted_addresses()
    wait_for(lambda: "slow DNS" in pool.log("Collector"), "a lookup to time out")
    return host, "condor_collector"


@scenario
def condor_missing_token(lab):
    """A worker that nobody has given a token to."""
    pool = condor.Condor(lab, condor.TOKENS).start_collector()
    worker = pool.add_worker(lab)
    wait_for(lambda: "SECMAN" in worker.read("/var/log/condor/MasterLog"), "a refused update")
    return worker, "condor_master"
