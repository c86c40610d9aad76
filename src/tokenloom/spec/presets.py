"""The vocabularies that need no file."""

import numpy as np
from msgspec.structs import replace

from tokenloom._kernel import Pieces, Strings
from tokenloom.spec import BPE, AddedToken, ByteLevel, Fuse, Slot, Spec, Template
from tokenloom.spec.editing import with_ends, with_roles
from tokenloom.spec.ranked import NO_SUCH_TOKEN, byte_alphabet


def _byte_spec(names: list[str], first_byte: int, unk_token: str | None) -> Spec:
    texts = [*names, *(text or "" for text in byte_alphabet().texts()[first_byte:])]
    model = BPE(Pieces(Strings(texts)), np.empty((0, 3), np.uint32), unk_token=unk_token)
    return Spec(model, pre_tokenizers=(ByteLevel(),), decoders=(ByteLevel(),))


def bytes_spec() -> Spec:
    """An id is the byte itself. Special tokens hold 0 to 2, so text with those bytes raises."""
    names = ["<pad>", "<bos>", "<eos>"]
    spec = _byte_spec(names, len(names), NO_SUCH_TOKEN)
    return with_ends(with_roles(spec, names, pad="<pad>", bos="<bos>", eos="<eos>"), True, True)


def byt5_spec() -> Spec:
    """An id is the byte plus 3."""
    names = ["<pad>", "</s>", "<unk>"]
    sentinels = [f"<extra_id_{number}>" for number in range(125)]
    spec = _byte_spec(names, 0, None)
    spec = with_roles(spec, names + sentinels, pad="<pad>", eos="</s>", unk="<unk>")
    added = tuple(
        replace(token, lstrip=True, rstrip=True) if token.content in names else token
        for token in spec.added_tokens
    )
    untyped = Template(pair=(Slot("A"), Slot("B")))
    return with_ends(replace(spec, added_tokens=added, template=untyped), None, True)


def perceiver_spec() -> Spec:
    """An id is the byte plus 6."""
    return _byte_spec(["[PAD]", "[BOS]", "[EOS]", "[MASK]", "[CLS]", "[SEP]"], 0, None)


def dia_spec() -> Spec:
    """An id is the byte itself. The first three are also padding and the two speakers."""
    added = (AddedToken(0, "<pad>", special=True), AddedToken(1, "[S1]"), AddedToken(2, "[S2]"))
    return replace(_byte_spec([], 0, None), added_tokens=added)


def code_points_spec() -> Spec:
    """CANINE's: an id is the code point."""
    codes = np.r_[0:0xD800, 0xE000:0x110000].astype(np.int64)
    pieces = Pieces(Strings(map(chr, codes.tolist())), codes)
    return Spec(BPE(pieces, np.empty((0, 3), np.uint32)), decoders=(Fuse(),))


def amino_acids_spec() -> Spec:
    """ESM C's."""
    texts = ["<cls>", "<pad>", "<eos>", "<unk>", *"LAGVSERTIDPKQNFYMHWCXBUZO.-|", "<mask>"]
    return Spec(BPE(Pieces(Strings(texts)), np.empty((0, 3), np.uint32), unk_token="<unk>"))


PRESETS = {"bytes": bytes_spec, "byt5": byt5_spec}
