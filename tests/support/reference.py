"""The answers of tokenizers 0.23, and where ours differ from them on purpose."""

import re
from itertools import groupby

from tests.support.data import need
from tests.support.interpreter import Encoded, UndefinedError, UnspellableError
from tokenloom import spec

_BYTE_PIECE = re.compile("<0x[0-9A-F]{2}>")
_STAND_IN = re.compile("QJ([QJ]*)Z")


def _guarded(call, *arguments, **options):
    try:
        return call(*arguments, **options)
    except BaseException as error:
        if type(error).__name__ == "PanicException":
            raise UndefinedError(str(error)) from None
        if type(error) is Exception and "unk" in str(error).lower():
            raise UnspellableError(str(error)) from None
        raise


def _encoded(encoding):
    word_ids = [-1 if word is None else word for word in encoding.word_ids]
    return Encoded(encoding.ids, encoding.offsets, word_ids)


class Reference:
    def __init__(self, json):
        self.tokenizer = need("tokenizers").Tokenizer.from_str(json)
        self.tokenizer.no_truncation()
        self.tokenizer.no_padding()
        self.added = self.tokenizer.get_added_tokens_decoder()
        self.special_ids = {id for id, token in self.added.items() if token.special}

    def encode(self, text, add_special=True, parse_special=True):
        self.tokenizer.encode_special_tokens = not parse_special
        return _encoded(_guarded(self.tokenizer.encode, text, add_special_tokens=add_special))

    def encode_batch(self, texts):
        self.tokenizer.encode_special_tokens = False
        return [_encoded(encoding) for encoding in _guarded(self.tokenizer.encode_batch, texts)]

    def decode(self, ids, skip_special=False):
        return _guarded(self.tokenizer.decode, ids, skip_special_tokens=skip_special)

    def decode_mended(self, ids, decoders, skip_special=False):
        """`decode`, with added tokens as written and only the invalid bytes of a run replaced.

        The reference's decoders still do the work: they get valid bytes, and in place of each added
        token some letters that they leave alone.
        """
        kept = [id for id in ids if not (skip_special and id in self.special_ids)]
        tokens = [self._stand_in(id, decoders or ()) for id in kept]
        if spec.ByteFallback() in (decoders or ()):
            tokens = list(_with_valid_bytes(tokens))
        decoder = self.tokenizer.decoder
        text = _guarded(decoder.decode, tokens) if decoder else " ".join(tokens)
        return _STAND_IN.sub(self._written, text)

    def _stand_in(self, id, decoders):
        piece = self.tokenizer.model.id_to_token(id)
        token = self.added.get(id)
        if token is None or (piece == token.content and not token.special):
            return piece
        for stage in decoders:
            ctc = isinstance(stage, spec.CTC)
            if ctc and token.content in (stage.pad_token, stage.word_delimiter_token):
                return token.content
        return "QJ" + f"{id:b}".replace("0", "Q").replace("1", "J") + "Z"

    def _written(self, match):
        return self.added[int(match[1].replace("Q", "0").replace("J", "1"), 2)].content


def _with_valid_bytes(tokens):
    for are_bytes, run in groupby(tokens, lambda token: bool(_BYTE_PIECE.fullmatch(token))):
        if are_bytes:
            valid = bytes(int(token[3:5], 16) for token in run).decode(errors="replace").encode()
            yield from (f"<0x{byte:02X}>" for byte in valid)
        else:
            yield from run
