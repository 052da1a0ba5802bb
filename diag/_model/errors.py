"""The exceptions that diag raises on purpose."""

CANNOT_WORK = 2  # the exit status after a DiagError


class DiagError(Exception):
    """diag could not do its job; `remedy` says what the user can do about it."""

    def __init__(self, message: str, remedy: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.remedy = remedy


class NoSuchProcess(DiagError):
    """The target is not running."""

    def with_ending(self, lines: tuple[str, ...]) -> "NoSuchProcess":
        """The same error, with these lines on how the daemon ended as its remedy."""
        return NoSuchProcess(self.message, "\n".join(lines) or self.remedy)
