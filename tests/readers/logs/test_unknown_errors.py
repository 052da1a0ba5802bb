import calendar
from datetime import datetime

import pytest

from diag._model.logs import LogLine
from tests.readers.reading import one, only, read

LOCAL = datetime(2021, 3, 4, 5, 6, 7).timestamp()
UTC = calendar.timegm((2021, 3, 4, 5, 6, 7))


@pytest.mark.parametrize(
    "text",
    [
        "ERROR the widget is bent",
        "ERROR[0003] the widget is bent",
        "[ERROR] the widget is bent",
        "[crit] the widget is bent",
        "CRITICAL:root:the widget is bent",
        "*** FATAL the widget is bent",
        "panic: the widget is bent",
        "-- Failed to bend the widget",
        "WIDGET:2007:Unable to bend it",
        "bend: cannot find the widget",
        "Error bending the widget",
        "bend: ERROR the widget is bent",
        "bend: load_widget: error: it is bent",
        "bend: cannot open /srv/widget: Input/output error",
        "widgets.BendError: the widget is bent",
    ],
)
def test_an_error_with_no_stamp_and_no_known_words(text):
    line = one(LogLine, f"Hello,\n\n{text}\n\nWhat now?")
    assert (line.line, line.message, line.is_error) == (3, text, True)


@pytest.mark.parametrize(
    "text",
    [
        "Error messages appear in the log",
        "Error: my node is down again",
        "ERROR what does this mean?",
        "Error details:",
        "Unable to submit jobs since the upgrade",
        "ERROR = 3",
        "ERRORS were logged",
        "cause: Not known yet",
        "10:15:02 is when the first ERROR came",
        "At 10:15:02 ERROR lines began",
        "10:15:02 restarted, error gone",
    ],
)
def test_words_about_errors_are_no_log(text):
    assert only(LogLine, read(text)) == []


@pytest.mark.parametrize(
    ("form", "time"),
    [
        ("2021/03/04 05:06:07 [{level}] bent", LOCAL),
        ("2021-03-04 05:06:07,000 - app.db - {LEVEL} - bent", LOCAL),
        ("2021-03-04 05:06:07,000:1398:{LEVEL}:bent", LOCAL),
        ("2021-03-04  5:06:07 0 [{LEVEL}] bent", LOCAL),
        ("2021-03-04 05:06:07.000 UTC [71] {LEVEL}  bent", LOCAL),
        ("[2021-03-04 05:06:07 +0000] [12] [{LEVEL}] bent", UTC),
        ("[Thu Mar 04 05:06:07.000000 2021] [core:{level}] bent", LOCAL),
        ("04-Mar-2021 05:06:07.000 {LEVEL} bent", LOCAL),
        ("{LEVEL} [2021-03-04 05:06:07] bent", LOCAL),
        ("05:06:07.000 [main] {LEVEL} bent", None),
        ("04.03.2021 05:06:07 {LEVEL} bent", None),
        ('time="2021-03-04T05:06:07Z" level={level} msg="bent"', UTC),
        ('{{"level":"{level}","ts":1614834367.0,"msg":"bent"}}', UTC),
    ],
)
@pytest.mark.parametrize("level", ["error", "info"])
def test_a_log_of_unknown_format_with_stamps_and_levels(form, time, level):
    line = one(LogLine, form.format(level=level, LEVEL=level.upper()))
    assert (line.format, line.time, line.message) == ("dated", time, f"{level}: bent")
    assert line.is_error == (level == "error")


@pytest.mark.parametrize(
    ("form", "grave", "mild"),
    [
        ("<{}>Mar  4 05:06:07 n1 app[7]: bent", 27, 28),
        ("<{}>1 2021-03-04T05:06:07Z n1 app 7 - - bent", 130, 134),
        ("<{}>[  744.310528] bent", 3, 6),
        ("kern  :{:6}: [  744.310528] bent", "err", "warn"),
        ("03/04/21 05:06:07 (pid:5) ({}) bent", "D_ERROR", "D_ALWAYS"),
        ("03/04/21 05:06:07 ({}) bent", "D_ALWAYS|D_FAILURE", "D_ALWAYS:2"),
        ("{}0304 05:06:07.000000     7 bend.go:12] bent", "E", "I"),
    ],
)
def test_the_level_that_the_framing_gives(form, grave, mild):
    lines = [one(LogLine, form.format(level)) for level in (grave, mild)]
    assert [(line.message[-4:], line.is_error) for line in lines] == [
        ("bent", True),
        ("bent", False),
    ]


MUNGE = "Munge decode failed: Invalid credential"


@pytest.mark.parametrize(
    ("text", "daemon", "message"),
    [
        (f'Since Monday the nodes say "{MUNGE}" all day.', None, MUNGE),
        (f"Jobs do not start: {MUNGE}", None, MUNGE),
        (f"I keep seeing {MUNGE}, on every node.", None, MUNGE),
        ("and then bend gave (errno 71) to it", None, "and then bend gave (errno 71) to it"),
        ('failed: {"rc": 1, "stderr": "sbatch: error: it is bent"}', "sbatch", "error: it is bent"),
        ("Starting it: pbs_mom: LOG_ERROR::it is bent", "pbs_mom", "LOG_ERROR::it is bent"),
        ("All I get is slurmd: fatal: it is bent", "slurmd", "fatal: it is bent"),
    ],
)
def test_a_message_within_other_words(text, daemon, message):
    line = one(LogLine, f"{text}\nThanks for any help")
    assert (line.daemon, line.message) == (daemon, message)


@pytest.mark.parametrize(
    "text",
    [
        f'There is no "{MUNGE}" in the log.',
        f"We don't get {MUNGE} now.",
        f"If you see `{MUNGE}`, copy the key.",
        f'grep "{MUNGE}" slurmd.log',
        f"# for {MUNGE}",
        f'#!/bin/sh\ncase $line in *"{MUNGE}"*) exit 1; esac',
        "It said slurmd version 24.11.5 started after that.",
        "My guess is No space left on device.",
    ],
)
def test_a_message_that_nobody_saw_or_that_is_no_fault_is_not_taken(text):
    assert only(LogLine, read(text)) == []


def test_tracejob_prints_the_lines_of_pbs_daemons():
    source, *lines = read("""
        Job: 7.head
        03/04/2021 05:06:07  S    Job Run at request of root@head
        03/04/2021 05:06:07.000 M    Started, pid = 71
    """)
    assert (source.kinds, source.unread) == (["PBS log"], 0)
    assert [(line.daemon, line.time) for line in lines] == [
        ("pbs_server", LOCAL),
        ("pbs_mom", LOCAL),
    ]


@pytest.mark.parametrize("message", ["[\u0130NFO] started", "\u0131nfo: started"])
def test_a_level_in_a_turkish_locale_is_no_error(analyze, message):
    assert analyze(f"Mar  1 10:00:00 n1 app[12]: {message}").leads == ()
