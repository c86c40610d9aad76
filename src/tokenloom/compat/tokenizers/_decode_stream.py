"""Lets tokenizers' `DecodeStream` take the stand-in.

`DecodeStream.step` takes only the real class, which cannot be subclassed, and vLLM turns its
`TypeError` into empty text. So the method is wrapped whenever a stand-in can exist. Wrapping it on
the class also reaches the modules that have already imported `DecodeStream` by name.
"""

from functools import wraps
from typing import Any

from tokenizers.decoders import DecodeStream

from tokenloom.compat.tokenizers._tokenizer import Tokenizer, pipeline_of


def accept_in_decode_stream() -> None:
    stream_class: Any = DecodeStream
    original = stream_class.step

    @wraps(original)
    def step(self: Any, tokenizer: Any, id: Any) -> Any:
        if isinstance(tokenizer, Tokenizer):
            tokenizer = pipeline_of(tokenizer).real_decoder
        return original(self, tokenizer, id)

    stream_class.step = step
