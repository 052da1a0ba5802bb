"""Everything that a source can produce."""

from diag._model import events
from diag._model.calls import Call
from diag._model.logs import LogLine, LogRun
from diag._model.snapshots import DescriptorListing, Row
from diag._model.source import Source

Record = (
    Source
    | Call
    | events.Unfinished
    | events.Forking
    | events.Signal
    | events.Exit
    | events.Gap
    | events.ResetSummaries
    | events.LibraryCall
    | events.CallTotal
    | events.CaptureInfo
    | events.Remark
    | LogLine
    | LogRun
    | DescriptorListing
    | Row
)
