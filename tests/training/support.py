"""tokenizers' trainers, run on the pipeline of one of our tokenizers."""

import json

import tokenloom
from tests.support.data import CORPORA, need, sample
from tests.support.random_tokenizers import random_tokenizer
from tokenloom.errors import TokenloomError

BYTE_PIECES = [f"<0x{byte:02X}>" for byte in range(256)]


def mixed(documents=15):
    return [text for corpus in CORPORA for text in sample(corpus, documents)]


def random_subword_tokenizers(seeds):
    """Those that load and can encode their texts, each with those texts."""
    for made in map(random_tokenizer, seeds):
        texts = made.texts(20)
        try:
            tok = tokenloom.Tokenizer.from_json(made.json)
            tok.encode_batch(texts)
        except TokenloomError:
            continue
        if json.loads(made.json)["model"]["type"] != "WordLevel":
            yield tok, texts


def reference(tok):
    return need("tokenizers").Tokenizer.from_str(tok.to_json())


def reference_ids(tok, texts):
    return [encoding.ids for encoding in reference(tok).encode_batch_fast(texts)]


def retrained(tok, texts, trainer, **options):
    """What tokenizers learns with the same normalizer, pre-tokenizer and size."""
    tokenizers = need("tokenizers")
    file = json.loads(tok.to_json()) | {"added_tokens": [], "post_processor": None}
    theirs = tokenizers.Tokenizer.from_str(json.dumps(file))
    options = {"vocab_size": tok.vocab_size, "min_frequency": 2, "show_progress": False} | options
    theirs.train_from_iterator(texts, getattr(tokenizers.trainers, trainer)(**options))
    return theirs


def tables(json_text):
    model = json.loads(json_text)["model"]
    return model["vocab"], model.get("merges")


def assert_same_bpe(tok, texts, **options):
    theirs = retrained(tok, texts, "BpeTrainer", **options)
    assert tables(tok.to_json()) == tables(theirs.to_str())


def byte_alphabet():
    return need("tokenizers").pre_tokenizers.ByteLevel.alphabet()
