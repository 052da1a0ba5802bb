"""What the Python victims share."""

import os
import sys
import time

SICK = sys.argv[1] == "sick"


def ready():
    print("ready", flush=True)


def turns(pause=0.02):
    """Say ready, then yield for ever with a sleep between turns."""
    ready()
    while True:
        yield
        if pause:
            time.sleep(pause)


def peer(function):
    """Run `function` again and again in a process that is not the victim's child."""
    if child := os.fork():
        os.waitpid(child, 0)
        return
    if os.fork():
        os._exit(0)
    while True:
        function()


def log_line(text):
    return f"{time.strftime('%m/%d/%Y %H:%M:%S')} {text}\n".encode()
