"""Text from a trace, a log or a process's name stays text in every format."""

import re
from html.parser import HTMLParser

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from prometheus_client.parser import text_string_to_metric_families

from diag._report import Format, render
from tests.report.samples import ALL, SICK, tainted

CONTROLS = "\x1b[2J\x1b]0;title\x07\x9b31m\r\0\u202e\u2066\u2028\udcff"
MARKUP = ["<script>", "<img src=x>", "[a](b)", "![a](b)", "**", "_", "`", "```", "|", "# ", "\n"]
MARKUP += ["<", "&lt;", "\\", " ", "1. ", "- ", "~~", "a@b.org", "http://a.org", '"', "a", "---"]
markup = st.lists(st.sampled_from(MARKUP), max_size=6).map("".join)


def tags(page):
    found, parser = set(), HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.update([tag, *dict(attributes)])
    parser.feed(page)
    return found


@pytest.mark.parametrize("format", Format)
@pytest.mark.parametrize("diagnosis", ALL)
def test_no_control_character_passes(format, diagnosis):
    report = render(tainted(diagnosis, CONTROLS), format)
    assert report.replace("\n", "").isprintable()
    assert not re.search(r"(?<!\\)\\u(001b|202e)", report) or format is not Format.JSON


@settings(derandomize=True, deadline=None, max_examples=150)
@given(markup, st.sampled_from(ALL))
@example("`<script>`` ", SICK)
@example("\\`<img src=x>`", SICK)
def test_markdown_gains_no_element(text, diagnosis):
    def elements(diagnosis):
        parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
        page = parser.render(render(diagnosis, Format.MARKDOWN))
        return [tag for tag in re.findall(r"<(\w+)", page) if tag != "code"]

    assert elements(tainted(diagnosis, text)) == elements(tainted(diagnosis, "x"))


def test_markdown_mentions_nobody():
    assert "`@here" in render(tainted(SICK, "@here "), Format.MARKDOWN).partition("\n")[0]


@pytest.mark.parametrize("diagnosis", ALL)
def test_html_gains_no_element_or_attribute(diagnosis):
    text = '"><script>1</script></title>`<img src=x onerror=1>`" onclick="1'
    page = render(tainted(diagnosis, text), Format.HTML)
    assert tags(page) <= tags(render(diagnosis, Format.HTML)) | {"code"}


def test_nagios_has_one_bar_and_no_tag():
    report = render(tainted(SICK, "| forged=1\n<b>"), Format.NAGIOS)
    assert report.count("|") == 1
    assert "<" not in report


def test_a_metric_label_stays_a_label():
    report = render(tainted(SICK, '"} 1\nforged{a="\\'), Format.PROMETHEUS)
    assert all(family.name.startswith("diag_") for family in text_string_to_metric_families(report))
