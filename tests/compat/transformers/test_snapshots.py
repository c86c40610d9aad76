import json
import logging
import shutil

import pytest

from tests.support.adapters import agreed, compat, folder_of, plain, transformers

TEXTS = ["Héllo World <new>", "a"]


@pytest.fixture
def builds(tmp_path, monkeypatch):
    """Turns the cache on. The list gets an item whenever transformers builds a tokenizer."""
    monkeypatch.setenv("TOKENLOOM_COMPILED_DIR", str(tmp_path / "cache"))
    built, convert = [], transformers.TokenizersBackend.convert_to_native_format.__func__

    def counted(cls, **kwargs):
        built.append(cls)
        return convert(cls, **kwargs)

    monkeypatch.setattr(
        transformers.TokenizersBackend, "convert_to_native_format", classmethod(counted)
    )
    return built


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(folder_of("hub/bert"), tmp_path / "bert")


@pytest.mark.parametrize("name", ["hub/t5", "copies/mistral_v1"])
def test_a_second_load_builds_nothing_and_is_the_same(name, builds):
    first, *later = (
        compat.AutoTokenizer.from_pretrained(folder_of(name), pad_token="<new>") for _ in range(3)
    )
    assert len(builds) == 1
    stock = transformers.AutoTokenizer.from_pretrained(folder_of(name), pad_token="<new>")
    for tok in later:
        assert type(tok) is type(first)
        agreed((tok, stock), lambda tok: (repr(tok), plain(tok(TEXTS, padding=True))))
        agreed((tok, first), lambda tok: (tok.init_kwargs, tok.backend_tokenizer.to_str()))


def test_other_arguments_and_changed_files_are_loaded_afresh(folder, builds):
    def tokens(**options):
        return compat.AutoTokenizer.from_pretrained(folder, **options).tokenize("Hello")

    assert (tokens(), tokens(do_lower_case=False), tokens()) == (["hello"], ["[UNK]"], ["hello"])
    assert len(builds) == 2
    (folder / "tokenizer_config.json").write_text(json.dumps({"do_lower_case": False}))
    assert tokens() == ["[UNK]"]


def test_a_damaged_snapshot_is_not_used(folder, builds, tmp_path):
    expected = compat.AutoTokenizer.from_pretrained(folder)(TEXTS)
    for path in (tmp_path / "cache").iterdir():
        path.write_bytes(path.read_bytes()[:-9])
    assert compat.AutoTokenizer.from_pretrained(folder)(TEXTS) == expected
    assert len(builds) == 2


def test_a_load_that_warns_does_so_every_time(folder, builds, monkeypatch):
    monkeypatch.setattr(
        transformers.BertTokenizer,
        "update_post_processor",
        lambda self: logging.getLogger("transformers.test").warning("look out"),
    )
    for _ in range(2):
        compat.AutoTokenizer.from_pretrained(folder, add_bos_token=False)
    assert len(builds) == 2
