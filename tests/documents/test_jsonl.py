import pytest

from tests.support.corpus import TEXTS, jsonl
from tokenloom.errors import FormatError


@pytest.mark.parametrize(
    "content",
    [
        '{"text": "a"}\r\n{"text": "b"}\r\n',
        '{"text": "a"}{"text": "b"}\n',
        '{"text": "a"}\r{"text": "b"}\r',
        '\n{"text": "a"}\n \n\n{"text": "b"}',
        '{"text": "a"}\n\ufeff{"text": "b"}\n',
        '{"score": NaN, "text": "a"}\n{"text": "b", "meta": {"text": 1}}\n',
        '{"Text": "a"}\n{"TEXT": "x", "text": "b"}\n',
    ],
)
def test_harmless_differences(read, content):
    assert read("a.jsonl", content) == ["a", "b"]


def test_a_lone_surrogate_is_kept(read):
    assert read("a.jsonl", '{"text": "a\\ud800b"}\n') == ["a\ud800b"]


@pytest.mark.parametrize("field", ["body", "a b", "本文"])
def test_any_field(read, field):
    assert read("a.jsonl", jsonl(TEXTS, field), field=field) == TEXTS


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ('{"text": "a', "not valid JSON"),
        ('{"text": "a"},', "not valid JSON"),
        ('{"id": 1, "body": "a"}', "no field 'text'; the fields are 'id', 'body'"),
        ('{"text": null}', "field 'text' is null"),
        ('{"text": ["a"]}', "field 'text' is an array"),
        ('"a"', "expected a JSON object, not a string"),
        pytest.param('{"a":' + "[" * 200_000, "the JSON is nested too deeply", id="deep"),
    ],
)
def test_a_bad_line_is_named_or_skipped(read, block_bytes, line, reason):
    block_bytes(40)
    content = jsonl("abcdef") + "\n" + line + "\n" + jsonl("g")
    with pytest.raises(FormatError, match=f"a.jsonl, line 8: {reason}"):
        read("a.jsonl", content)
    assert read("a.jsonl", content, on_error="skip") == list("abcdefg")
    assert [row.line for row in read.skipped] == [8]


@pytest.mark.parametrize("dirt", ["", '{"x": NaN, "doc": {"body": "z"}}\n'])
def test_a_nested_field_comes_after_one_of_that_very_name(read, dirt):
    nested = '{"doc": {"id": 1, "body": "a"}}\n'
    for more, text in [
        (nested, "a"),
        ('{"doc": {"body": "x"}, "doc.body": "b"}\n', "b"),
        ('{"Doc": {"Body": "c"}}\n', "c"),
    ]:
        expected = ["a", text] + ["z"] * bool(dirt)
        assert read("a.jsonl", nested + more + dirt, field="doc.body") == expected
    with pytest.raises(FormatError, match=r"line 2: field 'doc\.body' is null"):
        read("a.jsonl", nested + '{"doc": {"body": "x"}, "doc.body": null}', field="doc.body")
    with pytest.raises(
        FormatError, match=r"line 1: .*the fields are 'doc', 'doc\.id', 'doc\.body'"
    ):
        read("a.jsonl", nested)
