"""A healthy forking TCP server: each child answers one client's requests from a file."""

import os
import select
import signal
import socket
import sys


def serve(connection: socket.socket) -> None:
    waiting = select.poll()
    waiting.register(connection, select.POLLIN)
    while waiting.poll(5000) and connection.recv(256):
        page = os.open(__file__, os.O_RDONLY)
        os.fstat(page)
        content = os.read(page, 512)
        os.close(page)
        os.access("/nonexistent/override", os.R_OK)
        connection.sendall(content)


def main() -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    listener = socket.socket(fileno=int(sys.argv[1]))
    while True:
        try:
            connection, _ = listener.accept()
        except OSError:  # the recorder has shut the listener down
            return
        if os.fork() == 0:
            listener.close()
            serve(connection)
            os._exit(0)
        connection.close()


if __name__ == "__main__":
    main()
