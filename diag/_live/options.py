"""The choices that a live capture offers."""

from enum import Enum


class Backend(str, Enum):
    AUTO = "auto"  # eBPF, or strace where that does not work
    EBPF = "ebpf"
    STRACE = "strace"


class Follow(str, Enum):
    DAEMON = "daemon"  # a child, until it executes a program that is not part of the daemon
    ALL = "all"
