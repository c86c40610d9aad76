import io
import random

import pytest

import tokenloom
from tests.support.corpus import tokenizer
from tests.support.data import need, sample
from tests.training.support import mixed

pytestmark = pytest.mark.filterwarnings("ignore:the text is enough")

UNITS = [*"aZéβяم漢のカー한.,(!€12٣ \t\n", "e\u0301", "😀", "\xa0"]


def learned(tok, first=0):
    pieces = map(tok.id_to_token, range(first, tok.vocab_size))
    return [p for p in pieces if len(p) > 1 and p[:3] != "<0x" and p != "<unk>"]


def having(pattern, pieces):
    return list(filter(need("regex").compile(pattern).search, pieces))


@pytest.mark.parametrize("seed", range(5))
def test_words_fall_apart_where_they_do_for_sentencepiece(seed):
    """With room for every piece, only the rules decide where a word stays cut."""
    sentencepiece, rng = need("sentencepiece"), random.Random(seed)
    texts = ["x" + "".join(rng.choices(UNITS, k=4)) + "x" for _ in range(150)] * 2
    texts = [text for text in texts if "  " not in text]
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(texts),
        model_writer=model,
        model_type="bpe",
        vocab_size=3000,
        hard_vocab_limit=False,
        byte_fallback=True,
        character_coverage=1.0,
        normalization_rule_name="identity",
        remove_extra_whitespaces=False,
        minloglevel=2,
    )
    theirs = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    tok = tokenloom.train(texts, vocab_size=3000, kind="sentencepiece-bpe")
    for text in texts:
        assert [token.piece for token in tok.tokenize(text)] == theirs.encode(text, out_type=str)


@pytest.mark.parametrize("kind", ["sentencepiece-bpe", "unigram"])
def test_no_piece_of_real_text_mixes_letters_with_anything_else(kind):
    pieces = learned(tokenloom.train(mixed(), vocab_size=5000, kind=kind))
    assert having(r"[a-z][^\p{Latin}\p{M}]|[^\p{Latin}\p{M}▁][a-z]|[^▁]▁|▁▁[^▁]", pieces) == []
    assert having("^▁▁+$", pieces)
    assert having(r"^▁[a-z]{4}", pieces)
    assert having(r"\d\d", pieces)


@pytest.mark.parametrize("name", ["copies/mistral_v1", "native/mistral-v1.model", "copies/gemma3"])
@pytest.mark.parametrize("how", ["extend", "like"])
def test_a_model_that_splits_digits_and_punctuation_goes_on_doing_so(name, how):
    old, texts = tokenizer(name), [*sample("multilingual", 20), *sample("code", 20)]
    if how == "extend":
        pieces = learned(old.extend(texts, count=1500), old.vocab_size)
    else:
        new = tokenloom.train(texts, vocab_size=3000, like=old)
        pieces = [piece for piece in learned(new) if piece not in new.special_tokens]
    assert having(r"[0-9\n\t]|[a-z][!-/:-@]|[!-/:-@][a-z]|[^▁]▁|▁▁[^▁]", pieces) == []
    assert having(r"^▁\p{L}{4}", pieces)
    assert having(r"[!-/:-@]{2}", pieces)


def test_a_model_that_joins_more_goes_on_doing_so():
    texts = sample("code", 30)
    t5 = tokenloom.train(texts, vocab_size=900, like=tokenizer("hub/t5"))
    assert having(r"^▁?\d\d", learned(t5))
    mistral = tokenloom.train(texts, vocab_size=900, like=tokenizer("copies/mistral_v1"))
    assert "▁▁" in mistral.vocab

    tokenizers = need("tokenizers")
    theirs = tokenizers.Tokenizer(tokenizers.models.BPE())
    theirs.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace()
    trainer = tokenizers.trainers.BpeTrainer(vocab_size=1500, show_progress=False)
    theirs.train_from_iterator(texts, trainer)
    new = tokenloom.Tokenizer.from_json(theirs.to_str()).extend(texts, count=200)
    assert having(r"[a-z][(.,]", learned(new, 1500))
