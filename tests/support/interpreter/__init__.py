"""What a `Spec` means, written for reading and not for speed.

    Interpreter(spec).encode("Hello")  # Encoded(ids, offsets, word_ids)

It shares only the Unicode tables with the product. Its regular expressions run on the `regex`
module, whose classes are newer than the reference's, so keep recent characters away from it.
"""

from tests.support.interpreter.pipeline import Encoded, Interpreter
from tests.support.interpreter.text import UndefinedError, UnspellableError

__all__ = ["Encoded", "Interpreter", "UndefinedError", "UnspellableError"]
