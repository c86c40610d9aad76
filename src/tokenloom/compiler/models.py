"""From a Spec's model to the kernel's."""

import numpy as np

from tokenloom import spec
from tokenloom._kernel import ID_LIMIT, Model, Pieces, pieces_without
from tokenloom.compiler.folding import Folding

_LONGEST_WORD = 2**31


def suppressing(
    whole: Model, ids: list[int], model: spec.Model, pieces: Pieces, folding: Folding, dropout: bool
) -> Model:
    """A model like `whole` that gives none of `ids`, except the unknown token for unknown text.

    Usually that is the model with those pieces removed.
    """
    without = compile_model(model, pieces_without(pieces, ids), folding, dropout)
    if isinstance(model, spec.BPE) and np.isin(model.merges.reshape(-1, 3)[:, :2], ids).any():
        # Longer tokens are merged from a suppressed one, and must still be given. So `without` is
        # used only for the words in which `whole` ends up with a suppressed id.
        return whole.suppressing(ids, without)
    return without


def compile_model(
    model: spec.Model,
    pieces: Pieces,
    folding: Folding,
    dropout: bool = False,
    final_drops: bool = False,
) -> Model:
    """`pieces` is the model's vocabulary, folded.

    `final_drops` is for sentencepiece's dropout, which never comes back to a merge that it dropped.
    """
    if isinstance(model, spec.Unigram):
        return Model.unigram(
            pieces,
            model.scores,
            model.unk_id,
            model.byte_fallback,
            model.float32_sums and not dropout,  # Rounding cannot matter to a random split.
            model.longest_first,
        )
    unknown = None if model.unk_token is None else model.pieces.find(model.unk_token)
    if isinstance(model, spec.WordLevel):
        if model.segmenter:
            return _renumbered(model.segmenter, model.pieces, pieces, unknown, folding)
        mark = ord(folding.of_text(model.word_mark)) if model.word_mark else None
        return Model.word_level(pieces, unknown, mark, model.byte_fallback)
    prefix = folding.of_text(model.continuing_subword_prefix)
    if isinstance(model, spec.WordPiece):
        longest = min(model.max_input_chars_per_word, _LONGEST_WORD)
        return Model.word_piece(pieces, unknown, prefix, longest)
    return Model.bpe(
        pieces,
        model.merges,
        model.ranks,
        bytewise=folding.bytewise,
        byte_fallback=model.byte_fallback,
        drop_unknown=model.unk_token is None,
        unknown=unknown,
        fuse_unknown=model.fuse_unk,
        prefix=prefix,
        suffix=folding.of_text(model.end_of_word_suffix),
        whole_words=model.ignore_merges,
        keep_all_merges=dropout,
        final_drops=final_drops,
    )


def _renumbered(
    segmenter: spec.BPE | spec.Unigram,
    vocabulary: Pieces,
    folded: Pieces,
    unknown: int | None,
    folding: Folding,
) -> Model:
    texts = [text or "" for text in segmenter.pieces.texts()]
    if isinstance(segmenter, spec.Unigram):
        foreign = segmenter.unk_id
    else:
        foreign = segmenter.pieces.find(segmenter.unk_token or "")
        if suffix := segmenter.end_of_word_suffix:
            texts = [t.removesuffix(suffix) if t.endswith(suffix) else f"{t}@@" for t in texts]
    ids = [ID_LIMIT if id is None else id for id in map(vocabulary.find, texts)]
    model = compile_model(segmenter, folding.of_pieces(segmenter.pieces), folding)
    return model.renumbered(folded, np.array(ids, np.uint32), unknown, foreign)
