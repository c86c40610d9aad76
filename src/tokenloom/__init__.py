"""Any model's tokenizer, with exactly the reference's ids, fast.

The names in `__all__`, `tokenloom.compat` and the command line are public. All else is private.
"""

import os
import sys
from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

__all__ = [
    "Batch",
    "Chat",
    "Chunk",
    "Conversation",
    "Token",
    "Tokenizer",
    "TokenloomError",
    "configure",
    "from_vocab",
    "load",
    "open_packed",
    "pack",
    "patch_transformers",
    "train",
    "unpatch_transformers",
]

# Each is imported on first use, so that a program waits only for what it needs.
_HOMES = {
    "Batch": "batch",
    "Chat": "chat",
    "Chunk": "chunking",
    "Conversation": "chat.conversation",
    "Token": "tokens",
    "Tokenizer": "tokenizer",
    "TokenloomError": "errors",
    "configure": "config",
    "from_vocab": "loading.api",
    "load": "loading.api",
    "open_packed": "corpus.packed",
    "pack": "corpus.packing",
    "patch_transformers": "compat._patch",
    "train": "training.api",
    "unpatch_transformers": "compat._patch",
}
# What a tokenizer imports late in order to encode, decode or be pickled.
_JOBS = (
    "chat.conversation",
    "chat.renderer",
    "chat.segments",
    "chunking",
    "decoding.stream",
    "model_inputs",
    "spec.serialization",
    "tokens",
)

if TYPE_CHECKING:
    from tokenloom.batch import Batch
    from tokenloom.chat import Chat
    from tokenloom.chat.conversation import Conversation
    from tokenloom.chunking import Chunk
    from tokenloom.compat._patch import patch_transformers, unpatch_transformers
    from tokenloom.config import configure
    from tokenloom.corpus.packed import open_packed
    from tokenloom.corpus.packing import pack
    from tokenloom.errors import TokenloomError
    from tokenloom.loading.api import from_vocab, load
    from tokenloom.tokenizer import Tokenizer
    from tokenloom.tokens import Token
    from tokenloom.training.api import train
else:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'tokenloom' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"tokenloom.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]


def _finish_imports() -> None:
    """A forked child would wait for ever on a module that another thread was importing."""
    if "tokenloom.tokenizer" in sys.modules and len(sys._current_frames()) > 1:
        for name in ("tokenizer", *_JOBS):
            import_module(f"tokenloom.{name}")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_finish_imports)
