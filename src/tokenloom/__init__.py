"""Any model's tokenizer, with exactly the reference's ids, fast.

The names in `__all__`, `tokenloom.compat` and the command line are public. All else is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from tokenloom.batch import Batch
from tokenloom.config import configure
from tokenloom.errors import TokenloomError
from tokenloom.loading import from_vocab, load
from tokenloom.tokenizer import Tokenizer

__version__ = "0.1.0"

__all__ = [
    "Batch",
    "Chat",
    "Chunk",
    "Token",
    "Tokenizer",
    "TokenloomError",
    "configure",
    "from_vocab",
    "load",
    "open_packed",
    "pack",
    "train",
]

if TYPE_CHECKING:
    from tokenloom.chat import Chat
    from tokenloom.chunking import Chunk
    from tokenloom.corpus.packed import open_packed
    from tokenloom.corpus.packing import pack
    from tokenloom.tokens import Token
    from tokenloom.trainer import train
else:
    # Most programs use none of these, and should not wait for their imports.
    _LATE = {
        "Chat": "chat",
        "Chunk": "chunking",
        "Token": "tokens",
        "open_packed": "corpus.packed",
        "pack": "corpus.packing",
        "train": "trainer",
    }

    def __getattr__(name: str) -> object:
        if name not in _LATE:
            raise AttributeError(f"module 'tokenloom' has no attribute {name!r}")
        return getattr(import_module(f"tokenloom.{_LATE[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
