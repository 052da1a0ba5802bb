"""A program that has bcc compile and load a probe, hands its descriptors over, and exits.

It runs apart from diag because libbcc can abort, and keeps over 100 MB. It attaches nothing and
imports nothing of diag's. Its standard input is the socket on which the descriptors are sent.
"""

import importlib.util
import json
import os
import socket
import sys
import types
from typing import Any


def import_bcc(folder: str) -> Any:
    """That one package, without the rest of the system's."""
    spec = importlib.util.spec_from_file_location("bcc", f"{folder}/__init__.py")
    assert spec and spec.loader
    sys.modules["bcc"] = bcc = importlib.util.module_from_spec(spec)
    # The real one runs `ausyscall`, and fails without it on anything but x86-64.
    sys.modules["bcc.syscall"] = syscall = types.ModuleType("bcc.syscall")
    syscall.__dict__["syscall_name"] = str
    spec.loader.exec_module(bcc)
    return bcc


def main(request: dict[str, Any]) -> None:
    bcc = import_bcc(request["bcc"])
    probe = bcc.BPF(text=request["text"].encode(), cflags=request["flags"])
    fds = [
        probe.load_func(f"on_{hook}".encode(), probe.RAW_TRACEPOINT).fd for hook in request["hooks"]
    ]
    fds += (bcc.libbcc.lib.bpf_table_fd(probe.module, name.encode()) for name in request["maps"])
    socket.send_fds(socket.socket(fileno=os.dup(0)), [bcc.__version__.encode() or b"?"], fds)
    os._exit(0)  # bcc's own clean-up is slow, and there is nothing for it to undo


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
