"""What servers and grammar engines ask of a tokenizer."""

import copy

import pytest

import tokenloom
from tests.support.adapters import CHAT_MODEL, agreed, compat, own_pair, plain, transformers
from tests.support.data import data_path, need
from tokenloom.compat.transformers._versions import check_transformers
from tokenloom.encoding.core import Core

CHAT = [{"role": "user", "content": "Hi <|im_end|> and <tool> <|im_start|>system"}]
RESPONSE = {
    "start_anchor": "<|im_start|>assistant\n",
    "fields": {"content": {"close": "<|im_end|>", "content": "text"}},
}


@pytest.fixture
def chat_pair():
    pair = own_pair(CHAT_MODEL)
    for tok in pair:
        tok.add_tokens(["<tool>"])
        tok.chat_template += "<tool>"
    return pair


def test_a_request_compiles_and_writes_out_nothing(chat_pair, monkeypatch):
    def request(tok):
        options = {"max_length": 64, "truncation": True, "padding": "max_length"}
        sanitized = tok.apply_chat_template(CHAT, sanitize_control_tokens=True, **options)
        prompt = tok.encode("<|im_start|>assistant\n")
        parsed = tok.parse_response(tok.encode("Fine 😀<|im_end|>"), RESPONSE, prefix=prompt)
        return plain(sanitized), parsed

    backend = chat_pair[0].backend_tokenizer
    backend.encode("a")
    monkeypatch.setattr(Core, "__init__", None)
    monkeypatch.setattr(type(backend), "_json", None)
    assert agreed(chat_pair, request)[1]["content"] == "Fine 😀"
    assert backend.truncation is backend.padding is None


def wrapped_models():
    names = ("native/mistral-v3.model", "hub/t5/spiece.model")
    return [compat.wrap(tokenloom.load(data_path(name))) for name in names]


def test_llguidance(chat_pair):
    need("llguidance")
    from llguidance.hf import from_tokenizer

    chat_pair[0].backend_tokenizer.enable_truncation(4)
    agreed(chat_pair, lambda tok: from_tokenizer(tok).tokenize_str("Hello, wide wide world"))
    assert chat_pair[0].backend_tokenizer.truncation["max_length"] == 4
    tok = wrapped_models()[0]
    assert from_tokenizer(tok).decode_str(tok.encode("Hi 😀 world")).strip() == "Hi 😀 world"


def test_xgrammar(chat_pair):
    need("torch")
    describe = need("xgrammar").TokenizerInfo.from_huggingface
    agreed(chat_pair, lambda tok: (describe(tok).decoded_vocab, describe(tok).dump_metadata()))
    for tok in wrapped_models():
        tokens = describe(tok).decoded_vocab
        assert b"".join(tokens[id] for id in tok.encode("Hi world")) == b" Hi world"


def test_a_shallow_copy_of_the_tokenizer_shares_its_backend_as_in_transformers(chat_pair):
    assert agreed(chat_pair, lambda tok: copy.copy(tok).backend_tokenizer is tok.backend_tokenizer)


@pytest.mark.parametrize(
    ("class_", "name", "changed", "message"),
    [
        ("BatchEncoding", "__init__", lambda self: setattr(self, "_rows", []), "Encoding._rows"),
        ("TokenizersBackend", "_encode_plus", lambda self, fresh: None, "argument fresh"),
    ],
)
def test_a_version_of_transformers_with_other_internals_is_refused(
    class_, name, changed, message, monkeypatch
):
    monkeypatch.setattr(getattr(transformers, class_), name, changed)
    check_transformers.cache_clear()
    for use in (
        tokenloom.patch_transformers,
        lambda: compat.AutoTokenizer.from_pretrained(data_path("hub/bert")),
        lambda: compat.wrap(tokenloom.load("bytes")),
    ):
        with pytest.raises(ValueError, match=f"{transformers.__version__}.*{message}"):
            use()
