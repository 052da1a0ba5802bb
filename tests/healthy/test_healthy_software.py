"""Software that no rule was written for must raise no finding, live or from `strace -f`."""

import glob
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from tests.support import report_of, require_programs, write_files
from tests.victims.harness import STRACE, isolated, require_tracers


@dataclass
class Program:
    needs: str
    command: str
    load: str = "true"  # run again and again beside it
    setup: str = "true"
    files: dict = field(default_factory=dict)
    slow: bool = False  # run only with DIAG_SLOW_TESTS set


NGINX = """
    daemon off; worker_processes 2; pid nginx.pid; error_log error.log; user root;
    events {}
    http {
        access_log access.log;
        server { listen 8080; root .; location /up { proxy_pass http://127.0.0.1:8080/nginx.conf; } }
    }
"""
ASYNCIO = """
    import asyncio, logging
    logging.basicConfig(filename="app.log", level="INFO", format="%(asctime)s %(message)s")
    async def serve(reader, writer):
        while line := await reader.readline():
            writer.write(line)
        writer.close()
    async def ask():
        reader, writer = await asyncio.open_connection("localhost", 8080)
        for _ in range(20):
            writer.write(b"ping\\n")
            logging.info(await reader.readline())
            await asyncio.sleep(0.01)
        writer.close()
    async def main():
        await asyncio.start_server(serve, "127.0.0.1", 8080)
        while True:
            await asyncio.gather(ask(), ask(), asyncio.to_thread(sum, range(1000)))
    asyncio.run(main())
"""
NODE = """
    const fs = require("fs");
    require("http").createServer((_, reply) => fs.readFile("app.js", (_, text) => reply.end(text))).listen(8080);
    setInterval(() => console.log(new Date().toISOString(), "tick"), 50);
"""
JAVA = """
    import java.net.*;
    import java.util.concurrent.*;
    public class App {
        public static void main(String[] arguments) throws Exception {
            var server = com.sun.net.httpserver.HttpServer.create(new InetSocketAddress(8080), 0);
            server.setExecutor(Executors.newFixedThreadPool(8));
            server.createContext("/", exchange -> {
                exchange.sendResponseHeaders(200, 100000);
                exchange.getResponseBody().write(new byte[100000]);
                exchange.close();
            });
            server.start();
        }
    }
"""
MAKEFILE = "all: $(addsuffix .o,a b c d e f g h)\n%.o: main.c\n\t$(CC) -c -o $@ main.c\n"
POSTGRES = max(glob.glob("/usr/lib/postgresql/*/bin"), default="/nowhere")
AS_POSTGRES = "setpriv --reuid postgres --regid postgres --clear-groups"
WEB_LOAD = "ab -q -n 100 -c 4 http://127.0.0.1:8080/"

PROGRAMS = {
    "nginx": Program(
        "nginx ab",
        'nginx -e error.log -p "$PWD" -c nginx.conf',
        f"{WEB_LOAD}up; {WEB_LOAD}absent",
        files={"nginx.conf": NGINX},
    ),
    "redis": Program(
        "redis-server redis-benchmark",
        "redis-server --appendonly yes --logfile redis.log",
        "redis-benchmark -q -n 300 -c 30 -t set,get; redis-cli bgsave",
    ),
    "sshd": Program(
        "sshd ssh",
        '/usr/sbin/sshd -D -f /dev/null -E sshd.log -h "$PWD/key" -o StrictModes=no -o PidFile=none -o AuthorizedKeysFile="$PWD/key.pub"',
        "ssh -F /dev/null -i key -o UserKnownHostsFile=known -o StrictHostKeyChecking=no 127.0.0.1 ls",
        "mkdir /run/sshd; ssh-keygen -q -t ed25519 -N '' -f key",
    ),
    "asyncio": Program("sh", f"{sys.executable} app.py", files={"app.py": ASYNCIO}),
    "make": Program(
        "make",
        "sh -c 'while make -B -j 3 | tail -n 1; do sleep 0.2; done'",
        files={"Makefile": MAKEFILE, "main.c": "#include <stdio.h>\nint main() {}\n"},
    ),
    "git": Program(
        "git",
        "sh -c 'while date >> file; do git add .; git commit -qm x; git log | head -n 1; git gc -q; done'",
        setup="git init -q work; cd work; git config user.name x; git config user.email x@example.org",
    ),
    "tail": Program("tail", "tail -f app.log", "date >> app.log", "touch app.log"),
    "pipeline": Program(
        "find gzip",
        "sh -c 'while :; do find /usr/include -name \"s*.h\" | head -n 200 | xargs cat | gzip | wc; done'",
    ),
    "node": Program("node ab", "node app.js", WEB_LOAD, files={"app.js": NODE}, slow=True),
    "java": Program(
        "javac ab", "java App", WEB_LOAD, "javac App.java", {"App.java": JAVA}, slow=True
    ),
    "postgresql": Program(
        f"{POSTGRES}/postgres",
        f"{AS_POSTGRES} {POSTGRES}/postgres -D data -c unix_socket_directories=",
        f"export PGHOST=127.0.0.1 PGUSER=postgres; test -e full || {{ {POSTGRES}/pgbench -i && touch full; }}; {POSTGRES}/pgbench -c 4 -T 1",
        f"chown postgres .; {AS_POSTGRES} {POSTGRES}/initdb -N -A trust data",
        slow=True,
    ),
}


@pytest.mark.parametrize("way", ["ebpf", "strace -f"])
@pytest.mark.parametrize("name", PROGRAMS)
def test_no_finding(name, way):
    program = PROGRAMS[name]
    if program.slow and not os.environ.get("DIAG_SLOW_TESTS"):
        pytest.skip("slow: set DIAG_SLOW_TESTS")
    require_tracers()
    require_programs(*program.needs.split())
    folder = Path(tempfile.mkdtemp())
    write_files(folder, program.files)
    seconds, trace = 8 if program.slow else 2, folder / "trace"
    tracer = f"{' '.join(STRACE)} -o {trace}" if way != "ebpf" else ""
    script = f"""
        {program.setup}
        ( (while sleep 0.2; do {program.load}; done) & )
        touch {folder}/ready
        exec {tracer} {program.command}
    """
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    command = isolated(["sh", "-c", script], folder)
    with subprocess.Popen(command, cwd=folder, start_new_session=True, **quiet) as process:
        try:
            while not (folder / "ready").exists():
                time.sleep(0.05)
            if tracer:
                time.sleep(seconds)
                report = report_of("analyze", shutil.copy(trace, folder / "so-far"))
            else:
                time.sleep(0.5)
                report = report_of("attach", process.pid, "--duration", seconds, "--follow", "all")
            assert process.poll() is None
        finally:
            os.killpg(process.pid, signal.SIGKILL)
    shutil.rmtree(folder, ignore_errors=True)
    assert [(each["key"], each["summary"]) for each in report["findings"]] == []
    assert report["syscalls"]
