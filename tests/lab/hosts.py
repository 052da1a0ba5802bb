"""A network that leads nowhere, and hosts on it, each with its own root, name and processes.

with Lab() as lab:
    host = lab.host("cn01", "127.0.1.1")
    host.start("sleep", "60")
    host.run(*DIAG, "attach", "sleep")  # diag inside the host
    host.pid("sleep")  # for diag outside it
"""

import compileall
import contextlib
import os
import subprocess
import sys
from pathlib import Path

import psutil

from tests.support import ROOT, require, require_programs, require_root, wait_for
from tests.tiers import require_mark

TRIXIE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "diag/trixie"
USER = "alice"
ENVIRONMENT = {"PATH": f"/usr/sbin:/usr/bin:{sys.prefix}/bin", "HOME": "/root", "LANG": "C.UTF-8"}


def require_trixie():
    require_mark("lab", "the lab")
    require_root()
    require((TRIXIE / ".packages").exists(), "the tree that tests/lab/build-trixie makes")


@contextlib.contextmanager
def _holding(*command):
    """A process that keeps namespaces alive. It reads our pipe, so it ends however we end."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=ENVIRONMENT, start_new_session=True, **pipes) as process:
        if process.stdout.readline() != b"up\n":
            raise RuntimeError(f"Could not start {command}.")
        yield psutil.Process(process.pid)


class Lab(contextlib.ExitStack):
    def __enter__(self):
        require_mark("lab", "the lab")
        require_root()
        require_programs("ip", "nsenter", "unshare")
        compileall.compile_dir(ROOT / "diag", quiet=2)  # hosts cannot write the checkout
        # glibc's AI_ADDRCONFIG does not count 127.0.0.1 as an address.
        script = "ip link set lo up && ip address add 127.0.0.10/8 dev lo && echo up && exec cat"
        holder = self.enter_context(_holding("unshare", "--net", "sh", "-c", script))
        self._enter_network = ["nsenter", f"--target={holder.pid}", "--net"]
        self._has_switch = False
        self.hosts = {}
        return self

    def host(self, name, address, system="/"):
        """Boot a host with the programs of `system`, and with diag.

        A loopback address shares the lab's network namespace; any other gets its own, on a /24.
        """
        wired = not address.startswith("127.")
        namespaces = ["--mount", "--uts", "--ipc", "--pid", *(["--net"] if wired else [])]
        folders = sorted({str(ROOT), sys.prefix, sys.base_prefix} - {"/usr", "/usr/local"})
        boot = [Path(__file__).with_name("boot"), name, system, *folders]
        unshare = [*self._enter_network, "unshare", *namespaces, "--fork", "--kill-child"]
        (init,) = self.enter_context(_holding(*unshare, *boot)).children()
        host = self.hosts[name] = Host(name, address, init)
        host.write("/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files\n")
        host.write("/etc/resolv.conf", "nameserver 127.0.0.53\n")
        host.append("/etc/passwd", f"{USER}:x:1500:1500::/home/{USER}:/bin/sh\n")
        host.append("/etc/group", f"{USER}:x:1500:\n")
        host.make_folders(USER, f"/home/{USER}")
        if wired:
            self._wire(host)
        return host

    def publish_names(self, **others):
        """Write every host's /etc/hosts: the lab's hosts, and further names with addresses."""
        addresses = {name: host.address for name, host in self.hosts.items()} | others
        lines = [f"{address} {name}\n" for name, address in addresses.items()]
        for host in self.hosts.values():
            host.write("/etc/hosts", "".join(["127.0.0.1 localhost\n", *lines]))

    def _wire(self, host):
        port = f"port{len(self.hosts)}"
        commands = [
            *([] if self._has_switch else ["link add name switch up type bridge"]),
            f"link add name {port} up master switch type veth peer name eth0 netns {host.init.pid}",
        ]
        self._has_switch = True
        batch = [*self._enter_network, "ip", "-batch", "-"]
        subprocess.run(batch, input="\n".join(commands), text=True, env=ENVIRONMENT, check=True)
        inside = f"link set lo up\naddress add {host.address}/24 dev eth0\nlink set eth0 up\n"
        host.run("ip", "-batch", "-", input=inside)


class Host:
    def __init__(self, name, address, init):
        self.name = name
        self.address = address
        self.init = init

    def command(self, *command, user=None):
        """The command line that runs `command` on this host."""
        line = ["nsenter", f"--target={self.init.pid}", "--all"]
        if user:
            line += ["setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups"]
            line += ["env", "--chdir=/tmp", f"HOME=/home/{user}"]
        return [*line, *map(str, command)]

    def run(self, *command, user=None, check=True, **options):
        if "input" not in options:
            options["stdin"] = subprocess.DEVNULL
        line = self.command(*command, user=user)
        run = subprocess.run(
            line, capture_output=True, text=True, timeout=180, env=ENVIRONMENT, **options
        )
        if check and run.returncode:
            raise RuntimeError(f"{self.name}: {command} failed: {run.stdout}{run.stderr}")
        return run

    def start(self, *command, user=None):
        """Leave a program running, with its output in /tmp/console."""
        detach = 'umask 0; exec >>/tmp/console 2>&1; umask 022; exec setsid --fork "$@"'
        self.run("sh", "-c", detach, "sh", *command, user=user)

    def processes(self, name):
        """The host's processes of this name, oldest first, with the machine's PIDs."""
        found = []
        for process in self.init.children(recursive=True):
            with contextlib.suppress(psutil.NoSuchProcess):
                if process.name() == name:
                    found.append((process.create_time(), process.pid, process))
        return [process for *_, process in sorted(found)]

    def pid(self, name):
        return wait_for(lambda: self.processes(name), f"{name} on {self.name}")[0].pid

    def stop(self, name):
        for process in self.processes(name):
            with contextlib.suppress(psutil.NoSuchProcess):
                process.terminate()
        wait_for(lambda: not self.processes(name), f"{name} to end on {self.name}")

    def kill(self, name):
        """End it with no chance to log that."""
        self.processes(name)[0].kill()
        wait_for(lambda: not self.processes(name), f"{name} to end on {self.name}")

    def path(self, path):
        """One of the host's files, as the machine reaches it."""
        return Path(f"/proc/{self.init.pid}/root{path}")

    def read(self, path):
        file = self.path(path)
        return file.read_text(errors="replace") if file.exists() else ""

    def write(self, path, text, mode=0o644):
        file = self.path(path)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        file.chmod(mode)

    def append(self, path, text):
        with self.path(path).open("a") as file:
            file.write(text)

    def make_folders(self, owner, *folders):
        self.run("install", "-d", "-o", owner, "-g", owner, *folders)
