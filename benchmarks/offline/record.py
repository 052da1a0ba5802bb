"""Records `strace -f -ttt -T -yy` of the forking server, once, into benchmarks/data/."""

import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from itertools import islice
from pathlib import Path

HERE = Path(__file__).resolve().parent
DATA = HERE.parent / "data"
REQUESTS = 12  # on each connection


def capture(lines: int = 1_000_000) -> Path:
    path = DATA / f"server-{lines}.strace"
    if not path.exists():
        DATA.mkdir(exist_ok=True)
        print(f"Recording {path}; a million lines take minutes.", file=sys.stderr)
        raw, trimmed = path.with_suffix(".raw"), path.with_suffix(".part")
        _record(raw, lines)
        with raw.open("rb") as recorded, trimmed.open("wb") as kept:
            kept.writelines(islice(recorded, lines))
        trimmed.rename(path)
        raw.unlink()
    return path


def _record(raw: Path, wanted: int) -> None:
    """One client always asks. A second joins in whenever under a third of the calls are split."""
    raw.write_bytes(b"")
    lines = split = 0

    def ask(needed: Callable[[], bool]) -> None:
        while lines < wanted:
            _converse(listener.getsockname()) if needed() else time.sleep(0.02)

    with socket.create_server(("127.0.0.1", 0)) as listener, raw.open("rb") as growing:
        server = [sys.executable, "-S", str(HERE / "server.py"), str(listener.fileno())]
        strace = ["strace", "-f", "-ttt", "-T", "-yy", "-o", str(raw), *server]
        with subprocess.Popen(strace, pass_fds=[listener.fileno()]) as tracer:
            clients = [
                threading.Thread(target=ask, args=(needed,), daemon=True)
                for needed in (lambda: True, lambda: 3 * split < lines - split)
            ]
            for client in clients:
                client.start()
            try:
                while lines < wanted:
                    if tracer.poll() is not None:
                        sys.exit("strace ended early.")
                    time.sleep(0.05)
                    news = growing.read()
                    lines, split = lines + news.count(b"\n"), split + news.count(b" resumed>")
                for client in clients:
                    client.join()
            finally:
                listener.shutdown(socket.SHUT_RDWR)


def _converse(address: tuple[str, int]) -> None:
    with socket.create_connection(address) as connection:
        for _ in range(REQUESTS):
            connection.sendall(b"GET /status\n")
            connection.recv(4096)


if __name__ == "__main__":
    print(capture(*map(int, sys.argv[1:])))
