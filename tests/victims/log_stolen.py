"""pbs_mom's descriptor sequence, as a stand-in: a lookup library takes the log's number.

The twin rotates its log and keeps the library's connection on a number of its own.
"""

import contextlib
import os
import socket
import time

from stage import SICK, log_line, peer, turns


def hang_up_on_junk():
    client, _ = directory.accept()
    with client:
        while client.recv(100).startswith(b"0"):
            pass


directory = socket.create_server(("127.0.0.1", 389))
peer(hang_up_on_junk)
directory.close()
os.mkdir("mom_logs")
for _ in turns(0.2):
    log = os.open("mom_logs/today", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    os.write(log, log_line("Log opened"))
    if SICK:
        os.close(log)
    with socket.socket() as lookup:
        lookup.connect(("127.0.0.1", 389))
        lookup.send(b"0\x0c\x02\x01\x01")
        for _ in range(3):
            time.sleep(0.02)
            with contextlib.suppress(OSError):
                os.write(log, log_line("job started"))
    if not SICK:
        os.close(log)
