"""The ways to get a tokenizer that exists already."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tokenloom.compiler.engine import Compiled
    from tokenloom.spec.kinds import Kind
    from tokenloom.tokenizer import Tokenizer


def load(
    source: str | os.PathLike[str],
    *,
    revision: str | None = None,
    subfolder: str | None = None,
    token: str | bool | None = None,
    pattern: str | None = None,
    special_tokens: Mapping[str, int] | None = None,
    add_bos: bool | None = None,
    add_eos: bool | None = None,
) -> Tokenizer:
    """Loads a model's tokenizer, in whatever format it ships.

    Args:
        source: A file or a model folder; else a built-in name, such as `"bytes"` or
            `"o200k_base"`; else `"ollama:NAME"`; else a Hugging Face Hub id.
        revision: The branch, tag or commit on the Hub.
        subfolder: Where the files lie within the folder or repository.
        token: The Hub's access token, if not the one that `huggingface_hub` has stored.
        pattern: The split pattern for a rank file that is not a known one.
        special_tokens: Special tokens and their ids, for a rank file.
        add_bos: Whether `encode` puts BOS first, if not as the files say.
        add_eos: Whether `encode` puts EOS last, if not as the files say.
    """
    from tokenloom._util.observed_files import observing
    from tokenloom.compiler.cache import lookup
    from tokenloom.loading.model_folder import ModelFolder
    from tokenloom.loading.sources import find
    from tokenloom.tokenizer import loaded_tokenizer

    def read_and_compile() -> Compiled:
        from tokenloom._util.file_checks import located
        from tokenloom.compiler.engine import Compiled
        from tokenloom.loading.reading import read_spec

        spec = read_spec(found, pattern, special_tokens, add_bos, add_eos)
        with located(source):
            return Compiled(spec)

    with observing() as manifests:
        found = find(source, revision, subfolder, token)
    place, listing = (
        (found.path, found.listing()) if isinstance(found, ModelFolder) else (found, [])
    )
    specials = (
        list(special_tokens.items()) if isinstance(special_tokens, Mapping) else special_tokens
    )
    key = (
        place if isinstance(place, str) else place.absolute(),
        pattern,
        specials,
        add_bos,
        add_eos,
    )
    return loaded_tokenizer(lookup.for_files(repr(key), (listing, manifests), read_and_compile))


def from_vocab(
    vocab: Mapping[str, int] | Sequence[str] | Sequence[tuple[str, float]],
    merges: Iterable[str | tuple[str, str]] | None = None,
    *,
    kind: Kind,
    special_tokens: Iterable[str] = (),
    bos: str | None = None,
    eos: str | None = None,
    pad: str | None = None,
    unk: str | None = None,
) -> Tokenizer:
    """A tokenizer from a vocabulary in memory, with the standard pipeline of its `kind`."""
    from tokenloom.formats import vocab_files
    from tokenloom.tokenizer import Tokenizer

    return Tokenizer(
        vocab_files.from_vocab(
            vocab,
            merges,
            kind=kind,
            special_tokens=special_tokens,
            bos=bos,
            eos=eos,
            pad=pad,
            unk=unk,
        )
    )
