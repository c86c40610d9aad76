"""The standard pipeline of each kind of tokenizer, for vocabularies that come without one."""

from typing import Literal, get_args

import numpy as np

from tokenloom._kernel import Pieces, Strings
from tokenloom.errors import InputError
from tokenloom.spec import (
    BPE,
    BertNormalizer,
    BertPreTokenizer,
    ByteFallback,
    ByteLevel,
    Fuse,
    Model,
    Pattern,
    Prepend,
    Replace,
    Spec,
    Split,
    StripDecoder,
    Unigram,
    Whitespace,
    WordLevel,
    WordPiece,
    WordPieceDecoder,
)

Kind = Literal["byte-bpe", "sentencepiece-bpe", "wordpiece", "unigram", "char", "word"]


def blank_spec(kind: Kind) -> Spec:
    """The pipeline and decoders of a kind, around a model with no pieces.

    Models that can meet out-of-vocabulary text name an unknown token, so that they raise, and do
    not drop the text, if the vocabulary lacks it.
    """
    pieces = Pieces(Strings(()))
    merges = np.empty((0, 3), np.uint32)
    match kind:
        case "byte-bpe":
            return Spec(
                BPE(pieces, merges),
                pre_tokenizers=(ByteLevel(use_regex=True),),
                decoders=(ByteLevel(),),
            )
        case "sentencepiece-bpe":
            model = BPE(pieces, merges, unk_token="<unk>", fuse_unk=True, byte_fallback=True)
            return _with_space_marks(model)
        case "unigram":
            return _with_space_marks(Unigram(pieces, np.empty(0), byte_fallback=True))
        case "wordpiece":
            return Spec(
                WordPiece(pieces),
                normalizers=(BertNormalizer(),),
                pre_tokenizers=(BertPreTokenizer(),),
                decoders=(WordPieceDecoder(),),
            )
        case "char":
            return Spec(BPE(pieces, merges, unk_token="<unk>"), decoders=(Fuse(),))
        case "word":
            return Spec(WordLevel(pieces), pre_tokenizers=(Whitespace(),))
    raise InputError(f"there is no kind {kind!r}; the kinds are {', '.join(get_args(Kind))}")


def _with_space_marks(model: Model) -> Spec:
    # Metaspace would add no mark to a text that starts with a space, and so lose that space.
    return Spec(
        model,
        normalizers=(Prepend("▁"), Replace(Pattern(" ", "literal"), "▁")),
        pre_tokenizers=(Split(Pattern("▁+"), "MergedWithNext"),),
        decoders=(
            Replace(Pattern("▁", "literal"), " "),
            ByteFallback(),
            Fuse(),
            StripDecoder(" ", start=1),
        ),
    )
