import gzip
import zipfile

import fsspec
import pytest

from tests.support.corpus import documents as texts
from tests.support.corpus import folder, jsonl, listed, write
from tokenloom.errors import AccessError, FormatError, InputError, InputTypeError, NotFoundError


@pytest.fixture
def tree(tmp_path):
    for name in ("b.txt", "a/z.txt", "a/y.md", "a-b.txt", ".hidden.txt", ".git/config"):
        write(tmp_path / name, name)
    return tmp_path


def test_a_folder_is_sorted_and_has_no_hidden_files(tree):
    assert texts(tree) == ["a/y.md", "a/z.txt", "a-b.txt", "b.txt"]


def test_what_writers_leave_beside_a_table_is_no_input(tmp_path):
    for name in ("_SUCCESS", "_metadata", "_common_metadata", "__init__.py", "part.txt"):
        write(tmp_path / name, name)
    for given in (tmp_path, f"{tmp_path}/*", tmp_path.as_uri()):
        assert texts(given) == ["__init__.py", "part.txt"]


def test_named_files_keep_their_order(tree):
    assert texts([tree / "b.txt", tree / ".hidden.txt"]) == ["b.txt", ".hidden.txt"]


def test_a_glob_gives_each_file_once(tree):
    assert texts(f"{tree}/**/*.txt") == ["a/z.txt", "a-b.txt", "b.txt"]
    assert texts(f"{tree}/**") == texts(tree)


def test_a_name_with_brackets_is_no_glob_if_it_exists(tmp_path):
    assert texts(write(tmp_path / "notes[1].txt", "x")) == ["x"]


def test_links_are_followed_but_not_in_circles(tree):
    (tree / "a/up").symlink_to(tree)
    (tree / "c").symlink_to(tree / "a")
    assert texts(tree) == ["a/y.md", "a/z.txt", "a-b.txt", "b.txt", "a/y.md", "a/z.txt"]


@pytest.mark.parametrize("name", ["absent.txt", "*.absent", "empty"])
def test_finding_nothing_is_an_error(tmp_path, name):
    (tmp_path / "empty").mkdir()
    with pytest.raises(NotFoundError, match=name.lstrip("*")):
        listed(tmp_path / name)


def test_an_input_must_be_a_path():
    with pytest.raises(InputTypeError, match="not int"):
        listed([3])


def test_urls_may_name_files_folders_and_globs(tmp_path):
    root = f"memory://{tmp_path.name}"
    for name in ("b.jsonl.gz", "a/c.jsonl.gz", ".cache/d.jsonl.gz"):
        with fsspec.open(f"{root}/{name}", "wb") as file:
            file.write(gzip.compress(jsonl([name]).encode()))
    assert texts(root) == texts(f"{root}/**/*.gz") == ["a/c.jsonl.gz", "b.jsonl.gz"]
    assert texts(f"{root}/b.jsonl.gz") == ["b.jsonl.gz"]
    with pytest.raises(NotFoundError, match="absent"):
        texts(f"{root}/absent")


def test_a_chained_url_reads_inside_an_archive(tmp_path):
    with zipfile.ZipFile(tmp_path / "corpus.zip", "w") as archive:
        archive.writestr("one.jsonl", jsonl(["a", "b"]))
    assert texts(f"zip://*.jsonl::{tmp_path}/corpus.zip") == ["a", "b"]
    assert texts(f"zip://one.jsonl::file://{tmp_path}/corpus.zip") == ["a", "b"]


def test_an_unknown_protocol_is_named():
    with pytest.raises(AccessError, match="nonesuch"):
        listed("nonesuch://bucket/file")


def test_a_named_file_is_never_left_out(tmp_path):
    files = {"README.md": "card", "test.jsonl": jsonl("t"), "train.jsonl": jsonl("a")}
    folder(tmp_path, files | {".gitignore": "*.md", "logo.png": b"\0", "a.json": "{}"})
    assert texts([tmp_path / name for name in files], exclude="*") == ["card", "t", "a"]
    for name, cause in [("logo.png", "not text"), ("a.json", "no field")]:
        with pytest.raises(FormatError, match=cause):
            texts(tmp_path / name)
    with pytest.raises(InputError, match=r"test\.jsonl is not in the split 'train'"):
        texts([tmp_path / name for name in files], split="train")


def test_a_glob_that_names_its_files_overrides_all_but_splits_and_exclusions(tmp_path):
    files = {"README.md": "card", "a/test.jsonl": jsonl("t"), "a/train.jsonl": jsonl("a")}
    folder(tmp_path, files | {".gitignore": "*.md", "a/.hidden.md": "hidden"})
    assert texts(f"{tmp_path}/**/*.md") == ["card"]
    assert texts(f"{tmp_path}/*/.h*") == ["hidden"]
    with pytest.raises(InputError, match="has the splits train, test"):
        texts(f"{tmp_path}/*/*.jsonl")
    for option in ({"split": "train"}, {"exclude": "test*"}):
        assert texts(f"{tmp_path}/*/*.jsonl", **option) == ["a"]
    assert texts(f"{tmp_path}/*", split="all") == texts(tmp_path, split="all") == ["t", "a"]


def test_a_folder_of_which_nothing_is_left_says_why(tmp_path):
    write(tmp_path / "a.txt", "text".encode("utf-16-le"))
    with pytest.raises(NotFoundError, match=r"left out 1 as binary: .*a\.txt.*--encoding"):
        listed(tmp_path)
    assert texts(tmp_path, encoding="utf-16-le") == ["text"]


@pytest.mark.parametrize("options", [{"split": 3}, {"exclude": 3}, {"exclude": [3]}])
def test_the_options_must_be_strings(tmp_path, options):
    with pytest.raises(InputTypeError, match=next(iter(options))):
        listed(tmp_path, **options)
