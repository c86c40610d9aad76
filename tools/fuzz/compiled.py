"""The compiled cache, which must change no result and give no error, whatever is in it."""

import os
import pickle
import shutil
import struct
from functools import cache
from unittest import mock

import tokenloom
from tokenloom import TokenloomError
from tools.fuzz import samples
from tools.fuzz.samples import TEXT, scratch

_EDIT = struct.Struct("<BBI")
"""Which tokenizer, what is done to its entry, and where. The bytes to write there follow."""
_USES = (
    lambda tok: tok.encode(TEXT),
    lambda tok: tok.encode(TEXT, parse_special=False),
    lambda tok: tok.encode_batch([TEXT], offsets=True).offsets.tolist(),
    lambda tok: tok.decode(range(min(tok.vocab_size, 30)), skip_invalid=True),
    lambda tok: pickle.loads(pickle.dumps(tok)).encode(TEXT),
)


def _or_error(call, argument):
    try:
        return call(argument)
    except TokenloomError as error:
        return repr(error)


def _results(path, folder):
    with mock.patch.dict(os.environ, TOKENLOOM_COMPILED_DIR=str(folder)):
        tok = _or_error(tokenloom.load, path)
        return tok if isinstance(tok, str) else [_or_error(use, tok) for use in _USES]


def _emptied(name):
    shutil.rmtree(scratch() / name, ignore_errors=True)
    return scratch() / name


@cache
def _files():
    return samples.tokenizer_files()


def run_on_file(data):
    """The file takes the place of another, so the first load meets a stale entry."""
    path, folder = scratch() / "replaced", _emptied("stale")
    path.write_bytes(_files()[0])
    _results(path, folder)
    path.write_bytes(data)
    expected = _results(path, "")
    assert _results(path, folder) == expected, "while the entry is written"
    assert _results(path, folder) == expected, "from the entry"


def run_on_entry(data):
    number, kind, at = _EDIT.unpack(data[: _EDIT.size].ljust(_EDIT.size, b"\0"))
    path, folder = scratch() / "sound", _emptied("damaged")
    path.write_bytes(_files()[number % len(_files())])
    expected = _results(path, folder)
    entries = list(folder.glob("*"))
    assert entries or isinstance(expected, str), "nothing was cached"
    for entry in entries:
        old, new = entry.read_bytes(), data[_EDIT.size :]
        start = at % len(old)
        # It is overwritten, cut off, or made longer.
        rest = (old[start + len(new) :], b"", old[start:])[kind % 3]
        entry.unlink()  # Shortening a file in place would break an earlier mapping of it.
        entry.touch(0o600)
        entry.write_bytes(old[:start] + new + rest)
    assert _results(path, folder) == expected


def edits():
    places = (0, 64, 80, 1000, 2**31)
    return [_EDIT.pack(at % 7, kind, at) + b"\xff" * 8 for at in places for kind in range(3)]
