import functools
import gzip
import http.server
import threading
import zipfile

import fsspec
import pytest

from tests.support.corpus import jsonl, write
from tests.support.data import need
from tokenloom.documents.documents import iter_documents
from tokenloom.documents.sources import find_sources
from tokenloom.errors import AccessError, InputTypeError, NotFoundError


def texts(inputs):
    return [document.text for document in iter_documents(inputs)]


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
        find_sources(tmp_path / name)


def test_an_input_must_be_a_path():
    with pytest.raises(InputTypeError, match="not int"):
        find_sources([3])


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
        find_sources("nonesuch://bucket/file")


def test_a_web_server_is_read_and_a_signature_is_left_out_of_the_name(tmp_path):
    need("aiohttp")
    write(tmp_path / "a.jsonl", jsonl(["one", "two"]))
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/a.jsonl"
        try:
            documents = list(iter_documents(url + "?signature=abc"))
        finally:
            server.shutdown()
    assert documents == [(url, 0, "one"), (url, 1, "two")]
