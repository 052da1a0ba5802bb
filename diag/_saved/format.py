"""What a saved capture holds: these records, with the fields that their type hints give.

Files must open in every later release, so records and fields may be added but never renamed.
VERSION rises only when an older diag would misread a file by skipping what it does not know.
"""

from diag._model import calls, checkup, events, logs, snapshots

NAME = "diag-capture"
VERSION = 1
LONGEST_LINE = 16 * 2**20  # bytes

RECORDS: dict[str, type] = {
    "call": calls.Call,
    "unfinished": events.Unfinished,
    "forking": events.Forking,
    "signal": events.Signal,
    "exit": events.Exit,
    "gap": events.Gap,
    "library-call": events.LibraryCall,
    "total": events.CallTotal,
    "capture": events.CaptureInfo,
    "afresh": events.ResetSummaries,
    "remark": events.Remark,
    "log": logs.LogLine,
    "descriptor": snapshots.DescriptorRow,
    "descriptors": snapshots.DescriptorListing,
    "process": snapshots.ProcessInfo,
    "thread": snapshots.ThreadInfo,
    "wait": snapshots.WaitLink,
    "group-limit": snapshots.GroupLimit,
    "limit": snapshots.Limit,
    "lock": snapshots.FileLock,
    "socket": snapshots.SocketRow,
    "mount": snapshots.Mount,
    "statistic": snapshots.Statistic,
    "node": snapshots.Node,
    "job": snapshots.Job,
    "setting": snapshots.Setting,
    "configuration": snapshots.ConfigFile,
    "cpu-samples": snapshots.CpuSamples,
    "checkup": checkup.Checkup,
    "daemon": checkup.DaemonRow,
    "contact": checkup.Contact,
}
