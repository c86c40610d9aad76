"""Small inputs of the kinds that users report as bugs, with the right answers.

In `cases.jsonl`, `model` is a path in the data folder, `why` says what the case guards, and
`reference` says where its answer came from.
"""

import json
from functools import lru_cache
from pathlib import Path

import pytest

import tokenloom
from tests.support.data import data_path

LINES = Path(__file__).with_name("cases.jsonl").read_bytes().splitlines()
CASES = sorted(map(json.loads, LINES), key=lambda case: case["model"])


@lru_cache(maxsize=1)
def load(model):
    return tokenloom.load(data_path(model))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_case(case):
    tok, text, ids = load(case["model"]), case["text"], case["ids"]
    match case["op"]:
        case "encode":
            assert tok.encode(text, add_special=case["add_special_tokens"]) == ids
        case "encode_plain":
            assert tok.encode(text, add_special=False, parse_special=False) == ids
        case "offsets":
            batch = tok.encode_batch([text], add_special=case["add_special_tokens"], offsets=True)
            assert (batch.ids.tolist(), batch.offsets.tolist()) == (ids, case["offsets"])
        case "decode":
            assert tok.decode(ids, skip_special=case["skip_special_tokens"]) == text
        case "stream":
            stream = tok.stream(skip_special=case["skip_special_tokens"])
            assert "".join(map(stream.push, ids)) + stream.finish() == text
        case unknown:
            pytest.fail(f"no such operation: {unknown}")
