import copy
import pickle
import tracemalloc
from pathlib import Path
from random import Random

import numpy as np
import pytest

from tests.support.decoding import PIECES, random_chain, real, small
from tests.support.random_stages import replace, stage
from tokenloom.decoding.stream import Stream
from tokenloom.errors import InputError, InputTypeError

LLAMA = [
    replace("▁", " "),
    stage("ByteFallback"),
    stage("Fuse"),
    stage("Strip", content=" ", start=1, stop=0),
]
END_OF_WORD = [stage("BPEDecoder", suffix="</w>")]


def ids_of(*pieces):
    return [PIECES.index(piece) for piece in pieces]


def pieces_of(stream, ids):
    return [*map(stream.push, ids), stream.finish()]


def test_the_pieces_join_to_decode_for_any_chain():
    for seed in range(500):
        decoders, rows = random_chain(seed)
        ours = small(decoders)
        for index, ids in enumerate(rows):
            skip = index % 3 == 0
            whole = ours.decode(ids, skip)
            assert "".join(pieces_of(Stream(ours, skip_special=skip), ids)) == whole, (seed, ids)
            prompt = ours.decode(ids[:2], skip)
            if whole.startswith(prompt) and not prompt.endswith("\ufffd"):
                stream = Stream(ours, ids[:2], skip_special=skip)
                assert prompt + stream.push(ids[2:]) + stream.finish() == whole, (seed, ids)


@pytest.mark.parametrize("model", ["hub/gpt2", "hub/bert", "hub/t5", "copies/mistral_v1"])
def test_random_ids_of_a_real_vocabulary(model):
    _, ours, reference = real(model)
    random = Random(0)
    for highest in (300, reference.tokenizer.get_vocab_size()):
        ids = random.choices(range(highest), k=2000)
        assert "".join(pieces_of(Stream(ours), ids)) == ours.decode(ids)


@pytest.mark.parametrize("decoders", [LLAMA, [replace("▁", " ", "Regex"), *LLAMA[1:]]])
def test_only_an_unfinished_character_is_held_back(decoders):
    ids = ids_of("▁a", "<0x41>", "<0xE2>", "<0x96>", "<0x81>", "<0xC3>", "▁a", "<0x81>", "<0xC3>")
    expected = ["a", "A", "", "", "▁", "", "\ufffd a", "\ufffd", "", "\ufffd"]
    assert pieces_of(Stream(small(decoders)), ids) == expected


def test_the_space_after_a_word_waits_for_the_next_word():
    ids = ids_of("a</w>", "b", "a</w>")
    assert pieces_of(Stream(small(END_OF_WORD)), ids) == ["a", " b", "a", ""]


def test_the_prompt_decides_the_first_space_and_may_end_inside_a_character():
    ours, word = small(LLAMA), ids_of("▁a")
    assert Stream(ours).push(word) == "a"
    assert Stream(ours, word).push(word) == " a"
    assert Stream(ours, ids_of("<pad>"), skip_special=True).push(word) == "a"
    assert Stream(ours, np.array(ids_of("<0xC3>"))).push(ids_of("<0xA9>")) == "é"


def test_stop_strings_against_a_plain_search():
    ours, random = small(LLAMA), Random(0)
    for _ in range(2000):
        ids = random.choices(ids_of("a", "b", "ab", "aa", "▁a"), k=8)
        stops = ["".join(random.choices("ab ", k=random.randint(1, 5))) for _ in range(2)]
        stream = Stream(ours, stop=stops)
        given = ""
        for count, id in enumerate(ids, 1):
            given += stream.push(id)
            text = ours.decode(ids[:count])
            starts = [text.find(stop) for stop in stops if stop in text]
            assert stream.stopped == bool(starts)
            if starts:
                text = text[: min(starts)]
                break
            open_ends = [n for n in range(len(text) + 1) for s in stops if s.startswith(text[n:])]
            assert given == text[: min(open_ends)]
        assert given + stream.finish() == text


def test_a_stop_string_is_not_sought_in_the_prompt():
    stream = Stream(small(LLAMA), ids_of("a"), stop="ab")
    assert pieces_of(stream, ids_of("b", "a", "b", "the")) == ["b", "", "", "", ""]


def test_a_stop_id_releases_what_was_held_and_ends_the_stream():
    stream = Stream(small(LLAMA), stop="ab", stop_ids=ids_of("<pad>"), skip_special=True)
    assert stream.push(ids_of("b", "a")) == "b"
    assert stream.push([*ids_of("<pad>", "b"), -1]) == "a"
    assert stream.stopped
    assert pieces_of(stream, ids_of("b")) == ["", ""]


def test_nothing_stops_a_stream_unless_it_is_given():
    stream = Stream(small(LLAMA))
    assert stream.push(np.int64(*ids_of("<pad>"))) + stream.finish() == "<pad>"
    assert not stream.stopped
    with pytest.raises(InputError, match="finished"):
        stream.push(0)


def test_a_push_that_raises_takes_none_of_its_ids():
    stream = Stream(small(LLAMA))
    assert stream.push(0) == "a"
    with pytest.raises(InputError, match="id -100 at position 2"):
        stream.push([*ids_of("<0xC3>"), -100])
    with pytest.raises(InputTypeError, match="not float"):
        stream.push(1.0)
    assert stream.push(1) == "b"
    assert Stream(small(LLAMA), [-100], skip_invalid=True).push([-100, *ids_of("▁a")]) == "a"


def test_bad_stop_strings_are_refused():
    with pytest.raises(InputError, match="empty"):
        Stream(small(LLAMA), stop=["a", ""])
    with pytest.raises(InputTypeError, match="stop_ids"):
        Stream(small(LLAMA), stop=[2])


@pytest.mark.parametrize("piece", ["<0x81>", "<0xE2>", "a"])
def test_a_stream_keeps_nothing_that_grows(piece):
    stream, (id,) = Stream(small(LLAMA), stop="aab"), ids_of(piece)
    tracemalloc.start()
    for _ in range(20_000):
        stream.push(id)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 10_000


def test_a_long_prompt_leaves_a_stream_as_pushing_it_would():
    for seed in range(300):
        decoders, rows = random_chain(seed)
        ours = small(decoders)
        for start in range(0, len(rows), 4):
            # Rows from one pool give long runs of bytes, or of tokens with no text.
            prompt, rest = [id for row in rows[start % 3 :: 4] for id in row] * 2, rows[start]
            before, whole = ours.decode(prompt), ours.decode(prompt + rest)
            if whole.startswith(before) and not before.endswith("\ufffd"):
                assert before + "".join(pieces_of(Stream(ours, prompt), rest)) == whole, seed


@pytest.mark.parametrize("container", [list, tuple, np.array])
def test_only_the_end_of_a_prompt_is_read(container):
    prompt = [-100, *ids_of("▁a") * 100, *ids_of("<pad>") * 40, *ids_of("<0xE2>", "<0x96>")]
    stream = Stream(small(LLAMA), container(prompt), skip_special=True)
    assert stream.push(ids_of("<0x81>", "▁a")) == "▁ a"
    with pytest.raises(InputError, match="id -100 at position 142"):
        Stream(small(LLAMA), container([*prompt[1:], -100]))


def test_stopped_by_names_what_came_first():
    def stopped_by(decoders, *pieces):
        stream = Stream(small(decoders), stop=["bb", "ab", "\ufffd"], stop_ids=ids_of("a"))
        stream.push(ids_of(*pieces))
        assert stream.stopped == (stream.stopped_by is not None)
        return stream.stopped_by

    assert stopped_by(LLAMA, "b") is None
    assert stopped_by(LLAMA, "b", "a") == 0
    assert stopped_by(LLAMA, "aa", "b", "b") == "ab"
    assert stopped_by(LLAMA, "<0xC3>", "a") == "\ufffd"


def test_copies_and_pickles_go_on_as_the_original_would():
    for seed in range(150):
        decoders, rows = random_chain(seed)
        ours = small(decoders)
        ids = [id for row in rows for id in row] * (1 if seed % 10 else 6)
        options = {"stop": "aab" * (1 + seed % 2), "skip_special": seed % 3 == 0}
        expected = pieces_of(original := Stream(ours, rows[0], **options), ids)
        stream, given = Stream(ours, rows[0], **options), []
        for index, id in enumerate(ids):
            if index % 7 == 0:
                left, stream = stream, (copy.copy, copy.deepcopy)[index % 2](stream)
                left.push(rows[1])
            if index == len(ids) - 5:
                stream = pickle.loads(pickle.dumps(stream))
            given.append(stream.push(id))
        assert [*given, stream.finish()] == expected, seed
        assert copy.copy(stream).stopped_by == original.stopped_by


def test_the_first_pickle_format_loads():
    stream = pickle.loads(Path(__file__).with_name("stream_v1.bin").read_bytes())
    assert stream.push(ids_of("<0xA9>", "a", "b")) == "aé"
    assert stream.stopped_by == "ab"
