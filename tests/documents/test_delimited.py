import pytest

from tests.support.corpus import TEXTS, table
from tokenloom.errors import FormatError


@pytest.mark.parametrize(
    "content",
    [
        'id,text\n1,"a, b"\n2,c\n',
        "id;text\r1;a, b\r2;c",
        "id\tText \n\n1\ta, b\n\t\n2\tc\n",
        'id, text\n1, "a, b"\n2, c\n',
        "sep=;\nid;text\n1;a, b\n2;c\n",
        'Export,\n,\nid,text\n1,"a, b"\n2,c\n',
        "Export, 2024, all rows\nid;text\n1;a, b\n2;c\n",
        'id,text,\n1,"a, b"\n2,c,,\n',
        "text\na, b\n\n  \nc\n",
        "# Exported: today\n# Rows: 2\ntext\na, b\nc\n",
        'Export\n\ntext\n"a, b"\nc\n',
    ],
)
def test_harmless_differences(read, content):
    assert read("a.csv", content) == ["a, b", "c"]


def test_a_long_cell(read):
    assert read("a.csv", table(["a" * 300_000])) == ["a" * 300_000]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            "kind;body\ntext;a\ntext;b\n",
            "line 1: no field 'text'; the fields are 'kind', 'body'",
        ),
        ("body\ntext\nb\n", "line 1: no field 'text'.*if line 2 is the header, delete"),
        ("text,text\na,b\n", "line 1: two columns"),
        ('id,text\n1,"a\nb"\n2,c, d\n', "line 4: 3 cells, but the header has 2"),
        ("text,id\na\n", "line 2: 1 cells"),
        ('id,text\n1,a\n2,"b\n3,c\n', "line 3: .*never closed .the row runs to line 4"),
        ('id\ttext\n1\t"Hi," he said\n', "line 2: not valid CSV: text follows a closing quote"),
    ],
)
def test_what_could_be_misread_is_refused(read, content, message):
    with pytest.raises(FormatError, match=message):
        read("a.csv", content)


@pytest.mark.parametrize("on_error", ["fail", "skip"])
@pytest.mark.parametrize("row", ["{0}\t{1}\n", "{1}\t{0}\n", "{0}\t{1}\tx\n", "{1}\n"])
@pytest.mark.parametrize("last", ['he is 5 ft 11"', 'a "b" c', "no quote"])
def test_the_rows_of_an_unquoted_tsv_are_never_merged(read, row, last, on_error):
    texts = ['"Hello', "middle", last]
    content = row.format("id", "text") + "".join(map(row.format, range(3), texts))
    with pytest.raises(FormatError, match=r"line 2: .*--input-format unquoted-tsv"):
        read("a.tsv", content, on_error=on_error)
    assert read("a.tsv", content, input_format="unquoted-tsv") == texts


def test_a_quoted_tsv_needs_the_option_only_where_it_could_be_unquoted(read):
    assert read("a.tsv", table(TEXTS, "\t")) == TEXTS
    texts = ["def f():\n\treturn"]
    with pytest.raises(FormatError, match="a quote joins lines that could each be a row"):
        read("a.tsv", table(texts, "\t"))
    assert read("a.tsv", table(texts, "\t"), input_format="quoted-tsv") == texts
