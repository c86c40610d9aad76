"""From what a source names to its Spec."""

from collections.abc import Mapping
from pathlib import Path

from tokenloom.errors import InputTypeError
from tokenloom.loading.detection import RankOptions, read_any
from tokenloom.loading.sources import Found
from tokenloom.spec import Spec
from tokenloom.spec.editing import with_ends


def read_spec(
    found: Found,
    pattern: str | None = None,
    special_tokens: Mapping[str, int] | None = None,
    add_bos: bool | None = None,
    add_eos: bool | None = None,
) -> Spec:
    if add_bos not in (None, True, False) or add_eos not in (None, True, False):
        raise InputTypeError("add_bos and add_eos must be True, False or None")
    options = RankOptions(pattern, special_tokens)
    if isinstance(found, Path):
        spec = read_any(found, options)
    elif isinstance(found, str):
        spec = _read_built_in(found, options)
    else:
        from tokenloom.loading.folders import read_folder

        spec = read_folder(found, options)
    return with_ends(spec, add_bos, add_eos)


def _read_built_in(name: str, options: RankOptions) -> Spec:
    from tokenloom.formats.tiktoken import rank_files
    from tokenloom.formats.tiktoken.registry import known_encodings
    from tokenloom.loading import downloads
    from tokenloom.spec import presets

    if name in presets.PRESETS:
        options.refuse(repr(name))
        return presets.PRESETS[name]()
    encoding = known_encodings()[name]
    return rank_files.read(
        downloads.fetch(encoding.address or "", encoding.sha256),
        name,
        pattern=options.pattern,
        special_tokens=options.special_tokens,
        encoding=encoding,
    )
