"""From ids back to text.

`table` runs the usual chains of decoders natively, `chain` runs any chain in Python, and
`Detokenizer` chooses between them.
"""

from tokenloom.decoding.detokenizer import Detokenizer

__all__ = ["Detokenizer"]
