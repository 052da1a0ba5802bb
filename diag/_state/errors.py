"""Tells the failed calls that may matter from those that healthy programs make all day."""

import errno
import os
import re

from diag._model.calls import (
    ACCEPTS,
    FCNTLS,
    FUTEXES,
    READS,
    WRITES,
    Call,
)

ERRNO_NAMES = frozenset(name for name in vars(errno) if name.startswith("E"))
# The calls on which an error is part of the way that they work.
_HARMLESS = {
    "EAGAIN": READS | WRITES | ACCEPTS | FUTEXES | {"rt_sigtimedwait", "sendfile", "splice"},
    "ETIMEDOUT": FUTEXES | {"mq_timedreceive"},
    "EBADF": FCNTLS | {"close"},
    "EINVAL": {"readlink", "readlinkat", "prctl", "arch_prctl"},
    "ENOSYS": {"clone3", "statx", "faccessat2", "close_range", "rseq", "openat2"},
    "ESPIPE": {"lseek", "_llseek"},
    "ENOTCONN": {"shutdown", "getpeername"},
}
_ALWAYS_HARMLESS = {"EINTR", "EINPROGRESS", "EALREADY", "EISCONN", "ECHILD", "ENOTTY", "ETIME"}
_ROUTINE_PATHS = re.compile(r"/(?:nscd/socket|locale/|locale-langpack/|gconv/|etc/ld\.so\.)")
# A program that gets one of these again and again may just be asking whether something is so.
_ANSWERS = {"ENOENT", "EEXIST", "ENOTDIR", "EISDIR", "ENOTEMPTY", "ENODATA", "ESRCH", "ENXIO"}
_ANSWERS |= {"ENOTSOCK", "ENOTSUP", "EOPNOTSUPP", "ENOPROTOOPT", "EAFNOSUPPORT", "ENOSYS", "ERANGE"}
_ANSWERS |= {"EAGAIN", "ENOMSG"}
_CLIENT_LEFT = {"EPIPE", "ECONNRESET", "ECONNABORTED"}
_QUESTIONS = {"access", "faccessat", "faccessat2", "kill", "getsockopt", "setsockopt", "fadvise64"}


def is_harmless(call: Call) -> bool:
    """Whether a failed call can be no reason for trouble."""
    error = call.error or ""
    if call.name in _HARMLESS.get(error, ()) or error in _ALWAYS_HARMLESS:
        return True
    if error == "ENOENT":
        return bool(_ROUTINE_PATHS.search(call.args))
    return error.startswith("ERESTART")


def is_an_answer(call: Call) -> bool:
    """Whether healthy programs get this failure again and again, and carry on."""
    if call.error in _ANSWERS | _CLIENT_LEFT or call.name in _QUESTIONS:
        return True
    if call.address:  # the resolver sorts addresses by connecting to each
        return call.error in ("ENETUNREACH", "EADDRNOTAVAIL") or call.address.port == 0
    return (call.path or "").startswith(("/proc/", "/sys/"))


def reason_of(error: str | None) -> str:
    """The C library's words for an error, or its name if the library has none."""
    number = getattr(errno, error or "", None)
    return os.strerror(number) if isinstance(number, int) else error or ""
