from xml.etree import ElementTree

import pytest

from tokenloom._util.display import Span, html, styled


def shown_in_html(spans):
    return "".join(ElementTree.fromstring(html(spans)).itertext())


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("a b\tc\r\n", "a·b→c\\r↵\n"),
        ("<b>&amp;</b>", "<b>&amp;</b>"),
        ("[bold]:smile:[/]", "[bold]:smile:[/]"),
        ("\x1b[2J\x00\x9b", "\\x1b[2J\\x00\\u009b"),
        ("a\u202eb\u2066\u200b\xa0\u2028", "a\\u202eb\\u2066\\u200b\\u00a0\\u2028"),
        (b"\xe4\xb8".decode(errors="surrogateescape") + "\ud800", "\\xe4\\xb8\\ud800"),
        ("naïve中文🙂", "naïve中文🙂"),
    ],
)
def test_text_stays_text_and_nothing_hides(text, shown):
    assert shown_in_html([Span(text)]) == shown
    assert styled([Span(text)]).plain == shown


def test_a_title_stays_in_its_attribute():
    element = ElementTree.fromstring(html([Span("a", '1 "><i>\x1b')]))[0]
    assert element.get("title") == '1 "><i>\\x1b'


@pytest.mark.parametrize("faint", [False, True])
def test_neighbours_differ_in_colour(faint):
    spans = [Span(text, faint=faint) for text in ["a", "", "b"] * 6]
    in_html = [element.get("style") for element in ElementTree.fromstring(html(spans))]
    for styles in (in_html, [span.style for span in styled(spans).spans]):
        assert len(styles) == 12
        assert all(map(str.__ne__, styles, styles[1:]))


def test_faint_spans_have_colours_of_their_own():
    strong, faint = (styled([Span("a", faint=faint)] * 9).spans for faint in (False, True))
    assert not {span.style for span in strong} & {span.style for span in faint}
