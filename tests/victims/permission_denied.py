"""Is refused its system-wide queue. Healthy: it then uses one of its own."""

import os

from stage import SICK, log_line, turns

log = os.open("daemon.log", os.O_WRONLY | os.O_CREAT)
os.makedirs("/run/shared", 0o755)
os.makedirs("/run/own")
os.chmod("/run/own", 0o777)
os.setuid(65534)
for _ in turns():
    for folder in ["shared"] if SICK else ["shared", "own"]:
        try:
            os.close(os.open(f"/run/{folder}/queue", os.O_WRONLY | os.O_CREAT))
            break
        except PermissionError:
            continue
    else:
        os.write(log, log_line("cannot open queue"))
