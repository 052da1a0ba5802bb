"""What the sources want said in the notes."""

from diag._model.events import Remark
from diag._state.state import State, Tracker
from diag._state.tally import Bounded


class Remarks(Tracker):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.remarks: Bounded[str, None] = Bounded(100)
        self.side_effect: str | None = None  # the first harm that tracing did
        self.doubts: Bounded[str, None] = Bounded(100)
        state.on_record(Remark, self._remarked)

    def _remarked(self, remark: Remark) -> None:
        self.remarks[remark.text] = None
        if remark.is_doubt:
            self.doubts[remark.text] = None
        if remark.is_side_effect:
            self.side_effect = self.side_effect or remark.text
