"""Lines of configuration, in a file of their own or in a paste."""

from collections.abc import Sequence

from diag._model.snapshots import Setting
from diag._readers.listings.context import Context, Listing
from diag._readers.settings import format_of, setting

_FILES = {"slurm": "slurm", "condor": "htcondor", "resolv": "resolv", "nsswitch": "nsswitch"}


class Configuration(Listing):
    KIND = "configuration"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._format: str | None = None  # of the lines just above
        self._continued: Setting | None = None

    def read(self, number: int, text: str) -> Sequence[Setting] | None:
        row, self._continued = self._continued, None
        if row:
            row = setting(self.source, row.line, row.text[:-1] + text, row.format)
        elif format := self._format_of(text):
            row = setting(self.source, number, text, format)
            self._format = format if row else None
        if row and row.value.endswith("\\") and len(row.text) < 8192:
            self._continued = row
            return ()
        return [row] if row else None

    def flush(self) -> Sequence[Setting]:
        row, self._continued, self._format = self._continued, None, None
        return [row] if row else ()

    def _format_of(self, text: str) -> str | None:
        if format := format_of(text):
            return format
        if self._format == "hosts" or (self._format in ("slurm", "htcondor") and "=" in text):
            return self._format
        if self._format == "pbs" and text.startswith(("$", "PBS_")):
            return "pbs"
        if self.context.is_of("conf") and not self.context.command:
            return next((name for word, name in _FILES.items() if self.context.is_of(word)), None)
        return None
