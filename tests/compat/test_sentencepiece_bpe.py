import json
import pickle
from pathlib import Path
from random import Random

import pytest

from tests.support.data import need, sample
from tests.support.random_text import nasty_texts

torch = need("torch")
tokenizers = need("tokenizers")
Ours = need("tokenloom.compat").SentencePieceBPETokenizer

TEXTS = ["hello world", "hello there", "Héllo, World!", "low lower lowest"] * 2
TOKENS = (
    "<pad> <unk> ! , d e h l o r s t w ▁ lo he llo ▁lo ▁he ▁low ▁hello ld or wor ▁wor ▁lowe "
    "▁world re st the ▁the ▁hello, ▁lower ▁lowest ▁world! ▁there"
)
VOCAB = {"▁": 0, "a": 1, "aa": 2, "▁aa": 3}
MERGES = [("a", "a"), ("▁", "aa")]


@pytest.fixture(scope="module")
def tok():
    return Ours.train(TEXTS, vocab_size=40, max_length=8)


def original(model, max_length):
    """The pipeline of the class that is stood in for."""
    reference = tokenizers.Tokenizer(model)
    reference.normalizer = tokenizers.normalizers.BertNormalizer()
    reference.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace()
    reference.decoder = tokenizers.decoders.Metaspace()
    reference.add_special_tokens(["<pad>", "<unk>"])
    reference.enable_padding(pad_token="<pad>")
    reference.enable_truncation(max_length)
    return reference


def test_the_trained_vocabulary(tok):
    assert list(tok.tokenizer.vocab) == TOKENS.split()
    assert (tok.vocab_size, Ours.pad_token, Ours.unk_token) == (36, "<pad>", "<unk>")


def test_encode(tok):
    encoded = tok.encode("Héllo World")
    assert (encoded["ids"].tolist(), encoded["mask"].tolist()) == ([20, 26], [1, 1])
    assert encoded["spans"] == [(0, 5), (5, 11)]
    assert tok.encode("hello " * 20)["ids"].tolist() == [20] * 8


def test_encode_batch_and_decode(tok):
    encoded = tok.encode_batch(["hello", "hello zz world"])
    assert encoded["ids"].tolist() == [[20, 0, 0, 0, 0], [20, 13, 1, 1, 26]]
    assert encoded["mask"].tolist() == [[1, 0, 0, 0, 0], [1] * 5]
    assert encoded["spans"][0] == [(0, 5), *[(0, 0)] * 4]
    assert tok.decode(encoded["ids"][0]) == "hello"
    assert tok.decode([20, 26]) == "hello world"


def test_empty_input_gives_integers(tok):
    for encoded, shape in [(tok.encode(""), (0,)), (tok.encode_batch([]), (0, 0))]:
        for name in ("ids", "mask"):
            assert (encoded[name].dtype, encoded[name].shape) == (torch.int64, shape)


def test_training_and_saved_text_agree_with_tokenizers():
    texts = sample("english", 30) + sample("multilingual", 10)
    reference = original(tokenizers.models.BPE(unk_token="<unk>"), 50)
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=600, min_frequency=2, special_tokens=["<pad>", "<unk>"], show_progress=False
    )
    reference.train_from_iterator(texts, trainer)
    trained = Ours.train(iter(texts), vocab_size=600, max_length=50)
    texts += nasty_texts(Random(1), 50, ["<pad>", "<unk>"])
    expected = reference.encode_batch(texts)
    loaded = Ours.deserialize(reference.to_str())
    for tok in (trained, loaded, pickle.loads(pickle.dumps(trained))):
        encoded = tok.encode_batch(texts)
        assert encoded["ids"].tolist() == [row.ids for row in expected]
        assert encoded["mask"].tolist() == [row.attention_mask for row in expected]
        assert encoded["spans"][:30] == [row.offsets for row in expected[:30]]
    saved = tokenizers.Tokenizer.from_str(trained.serialize())
    assert json.loads(saved.to_str()) == json.loads(reference.to_str())


def test_no_max_length():
    tok = Ours.deserialize(Ours(VOCAB, MERGES, max_length=None).serialize())
    assert tok.encode("aa " * 99 + "aa")["ids"].tolist() == [3] * 100


def test_a_vocabulary_without_special_tokens():
    saved = original(tokenizers.models.BPE(VOCAB, MERGES, unk_token="<unk>"), 64).to_str()
    for tok in (Ours(VOCAB, MERGES), Ours.deserialize(saved)):
        assert tok.encode_batch(["aa", "aazz"])["ids"].tolist() == [[3, 4, 4], [3, 5, 5]]
    assert Ours().encode("a")["ids"].tolist() == [1, 1]


def test_dropout():
    assert Ours(VOCAB, MERGES, dropout=1.0).encode("aa")["ids"].tolist() == [0, 1, 1]
    tok = Ours.deserialize(Ours(VOCAB, MERGES, dropout=0.5).serialize())
    rows = [tok.encode("aa " * 30, seed=seed)["ids"].tolist() for seed in (1, 1, 2, None, None)]
    assert rows[0] == rows[1]
    assert len(set(map(tuple, rows))) == 4
    assert Ours.train(TEXTS, dropout=1.0).encode("hello")["ids"].tolist() == [20]


def test_bad_input(tok):
    with pytest.raises(ValueError, match="dropout"):
        Ours(dropout=2)
    with pytest.raises(ValueError, match="max_length"):
        Ours(max_length=-1)
    with pytest.raises(TypeError, match="vocab"):
        Ours(["a"])
    with pytest.raises(ValueError, match="JSON"):
        Ours.deserialize("{")
    with pytest.raises(TypeError, match="list"):
        tok.encode_batch("hello")
    with pytest.raises(TypeError, match="text"):
        tok.encode(["hello"])


def test_the_first_pickle_format_loads():
    tok = pickle.loads(Path(__file__).with_name("sentencepiece_bpe_v1.bin").read_bytes())
    assert tok.encode("aa aa aa")["ids"].tolist() == [3, 3]
