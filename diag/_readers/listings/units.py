"""systemctl status: how a service that is not running ended, or why it did not start."""

import re
import signal
from collections.abc import Sequence

from diag._model.logs import LogLine
from diag._readers.listings.context import Listing

_UNIT = re.compile(r"(?:\S{1,3} )?([\w@.-]{1,99})\.service(?: - |$)")
_ENDING = re.compile(r"(?:Process|Main PID): .*\(code=(\w+), (?:status|signal)=([^)]+)\)")
_CONDITION = re.compile(r"(ConditionPathExists=\S+) was not met")
_OTHER = re.compile(
    r"(?:Loaded|Active|Docs|Process|Main PID|Tasks|Memory|CPU|CGroup|Drop-In|Status|Condition"
    r"|Invocation|Mem peak): |[├└]─"
)
_SIGNALS = {each.name.removeprefix("SIG"): each.value for each in signal.Signals}


class UnitStatus(Listing):
    """Gives what it shows as the message that systemd logs for it."""

    KIND = "systemctl status"
    _unit = ""
    _has_failed = False

    def read(self, number: int, text: str) -> Sequence[LogLine] | None:
        if found := _UNIT.match(text):
            self._unit, self._has_failed = found[1], False
            return ()
        if text.startswith("Active: "):
            self._has_failed = "(Result: " in text
            if self._unit and text.startswith("Active: failed"):
                return self._says(number, text, text)
        if self._unit and (condition := _CONDITION.search(text)):
            return self._says(number, text, condition[1])
        ending = _ENDING.match(text) if self._unit and self._has_failed else None
        if ending and not ending[2].startswith("0/"):
            self._has_failed = False  # the main process is listed twice
            how = f"code={ending[1]}, status={_SIGNALS.get(ending[2], ending[2])}"
            return self._says(number, text, f"Main process exited, {how}")
        return () if _OTHER.match(text) else None

    def _says(self, number: int, text: str, message: str) -> list[LogLine]:
        message = f"{self._unit}.service: {message}"
        return [LogLine(self.source, number, None, text, "stderr", message, "systemd")]
