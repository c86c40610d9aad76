import io
import math
import random

import numpy as np
import pytest

import tokenloom
from tests.support.data import CORPORA, need, sample
from tokenloom._kernel import Pieces, Segmenter, Strings, WordCounts


@pytest.mark.parametrize("corpus", CORPORA)
def test_needs_no_more_tokens_than_sentencepiece(corpus):
    sentencepiece = need("sentencepiece")
    texts = [" ".join(text.split()) for text in sample(corpus, 120)]
    seen, held_out = texts[::2], texts[1::2]
    size = 5000 if corpus == "cjk" else 2500
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(seen),
        model_writer=model,
        vocab_size=size,
        byte_fallback=True,
        character_coverage=1.0,
        normalization_rule_name="identity",
        max_sentence_length=10_000,
        minloglevel=2,
    )
    theirs = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    tok = tokenloom.train(seen, vocab_size=size, kind="unigram")
    assert tok.vocab_size == size
    assert tok.count_batch(held_out).sum() <= 1.01 * sum(map(len, theirs.encode(held_out)))


def test_scores_are_log_probabilities():
    tok = tokenloom.train(sample("english"), vocab_size=900, kind="unigram", max_token_length=6)
    model = tok._spec.model
    assert math.fsum(np.exp(model.scores)) == pytest.approx(1, abs=1e-4)
    assert max(len(piece) for piece in model.pieces.texts()[257:]) == 6


def splits(word, scores):
    if not word:
        yield ()
    for piece in filter(word.startswith, scores):
        yield from ((piece, *rest) for rest in splits(word[len(piece) :], scores))


@pytest.mark.parametrize("seed", range(20))
def test_segmenter_agrees_with_trying_every_split(seed):
    rng = random.Random(seed)

    def text(longest):
        return "".join(rng.choices("aé漢", k=rng.randint(1, longest)))

    def best(word, without=None):
        found = (split for split in splits(word, scores) if without not in split)
        return max(found, key=lambda split: sum(map(scores.get, split)))

    scores = {piece: -1 - rng.random() * 5 for piece in [*"aé漢", *(text(4) for _ in range(15))]}
    counts = {text(9): rng.randint(1, 9) for _ in range(30)}
    ids = np.arange(len(scores), dtype=np.uint32)
    segmenter = Segmenter(Pieces(Strings(scores)), ids, np.array(list(scores.values())))
    words = WordCounts(Strings(counts), np.array(list(counts.values()), np.uint64))
    used = [piece for word, count in counts.items() for piece in best(word) * count]
    assert segmenter.usage(words, 2).tolist() == [used.count(piece) for piece in scores]
    longer = list(scores)[3:]
    assert segmenter.replacement_sizes()[3:].tolist() == [len(best(p, p)) for p in longer]
