import json
import pickle
from random import Random

import pytest

import tokenloom
from tests.formats.test_sentencepiece import OPTIONS, train
from tests.support.data import data_path, need, sample
from tests.support.random_text import nasty_texts
from tests.training.support import mixed
from tokenloom.errors import UnsupportedError

FILES = ["native/mistral-v1.model", "native/mistral-v3.model", "hub/t5/spiece.model"]


def texts():
    """sentencepiece finds no special token in a text."""
    nasty = nasty_texts(Random(1), 200)
    return [text for text in (*mixed(5), *nasty) if "<" not in text and "[" not in text]


def written(tok, tmp_path, **options):
    tok.save(tmp_path / "written.model", **options)
    return need("sentencepiece").SentencePieceProcessor(model_file=str(tmp_path / "written.model"))


def assert_same_ids(tok, tmp_path):
    theirs = written(tok, tmp_path)
    ids = tok.encode_batch(texts(), add_special=False).tolist()
    assert theirs.encode(texts()) == ids
    assert tokenloom.load(tmp_path / "written.model").encode_batch(texts()).tolist() == ids
    assert theirs.id_to_piece(list(range(tok.vocab_size))) == list(tok.vocab)
    return theirs


@pytest.mark.parametrize("name", FILES)
def test_a_loaded_model_comes_back_byte_for_byte(name, tmp_path):
    tok = pickle.loads(pickle.dumps(tokenloom.load(data_path(name))))
    tok.save(tmp_path / "copy", format="sentencepiece")
    assert (tmp_path / "copy").read_bytes() == data_path(name).read_bytes()


@pytest.mark.filterwarnings("ignore:the text is enough")
@pytest.mark.parametrize("model_type", ["bpe", "unigram"])
@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_every_option_of_sentencepiece_survives_changes(model_type, options, tmp_path):
    path = train(tmp_path / "own.model", model_type=model_type, **options)
    tok = tokenloom.load(path)
    written(tok, tmp_path)
    assert (tmp_path / "written.model").read_bytes() == path.read_bytes()
    changed = tok.prune(sample("code", 5), vocab_size=tok.vocab_size - 50)
    assert_same_ids(changed.extend(sample("multilingual", 5), count=100), tmp_path)


@pytest.mark.parametrize("model_type", ["char", "word"])
def test_the_other_types_of_model_come_back_too(model_type, tmp_path):
    path = train(tmp_path / "own.model", model_type=model_type)
    written(tokenloom.load(path), tmp_path)
    assert (tmp_path / "written.model").read_bytes() == path.read_bytes()


@pytest.mark.parametrize("name", FILES[1:])
def test_an_extended_model(name, tmp_path):
    new = tokenloom.load(data_path(name)).extend(mixed(), count=500)
    theirs = assert_same_ids(new, tmp_path)
    assert (theirs.eos_id(), theirs.unk_id()) == (new.eos_id, new.unk_id)


def test_a_renamed_token(tmp_path):
    new = tokenloom.load(data_path(FILES[1])).rename({"[control_80]": "<mine>", "</s>": "<end>"})
    theirs = assert_same_ids(new, tmp_path)
    assert theirs.is_control(theirs.piece_to_id("<mine>"))
    assert theirs.eos_id() == 2


@pytest.mark.parametrize("split_digits", [False, True])
def test_a_trained_bpe(split_digits, tmp_path):
    roles = {"bos": "<|b|>", "eos": "<|e|>", "split_digits": split_digits}
    tok = tokenloom.train([*mixed(), "\0"], vocab_size=3000, kind="sentencepiece-bpe", **roles)
    theirs = assert_same_ids(tok, tmp_path)
    assert (theirs.bos_id(), theirs.eos_id(), theirs.pad_id()) == (0, 1, -1)
    assert theirs.unk_id() == 3000
    assert theirs.decode(tok.encode(" two  spaces 🧵")) == " two  spaces 🧵"
    assert_same_ids(tok.extend(sample("cjk", 40), count=300), tmp_path)


def test_a_trained_unigram_differs_only_where_splits_tie(tmp_path):
    tok = tokenloom.train(mixed(), vocab_size=3000, kind="unigram", eos="</s>")
    scores = [score for _, score in json.loads(tok.to_json())["model"]["vocab"]]
    theirs = written(tok, tmp_path)
    lines = [line for text in texts() for line in text.splitlines()]
    pairs = list(zip(tok.encode_batch(lines).tolist(), theirs.encode(lines), strict=True))
    assert sum(ours == other for ours, other in pairs) > 0.9 * len(lines)
    for ours, other in pairs:
        assert tok.decode(ours) == theirs.decode(other)
        totals = [sum(scores[id] for id in ids) for ids in (ours, other)]
        assert totals[0] == pytest.approx(totals[1], abs=1e-3)


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("hub/gpt2", "cannot be written.*byte-level"),
        ("hub/bert", "cannot be written.*WordPiece"),
        ("hub/t5", "could give other ids.*normalizes"),
    ],
)
def test_refusals(name, reason, tmp_path):
    with pytest.raises(UnsupportedError, match=reason):
        tokenloom.load(data_path(name)).save(tmp_path / "a.model")
    assert list(tmp_path.iterdir()) == []


def test_what_is_refused_does_give_other_ids(tmp_path):
    pieces = ["<unk>", "▁", "a", "b", "c", "ab", "bc", "abc"]
    pieces += [f"<0x{byte:02X}>" for byte in range(256)]
    unmerged = tokenloom.from_vocab(pieces, ["a b", "b c", "a bc"], kind="sentencepiece-bpe")
    added = tokenloom.load(data_path(FILES[0])).with_tokens(["<x>"])
    normal = tokenloom.train(mixed(2), vocab_size=1000, kind="sentencepiece-bpe", normalize="nfkc")
    for tok, text in ((unmerged, "abc"), (added, "<x>"), (normal, "ﬁ")):
        with pytest.raises(UnsupportedError, match="could give other ids"):
            written(tok, tmp_path)
        assert written(tok, tmp_path, allow_inexact=True).encode(text) != tok.encode(text)
