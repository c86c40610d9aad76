import pytest

from tests.exactness.quirks import bpe, made, real
from tests.support.random_stages import byte_level, metaspace, stage
from tokenloom.errors import InputError

WORD_PIECE = stage("WordPiece", prefix="##", cleanup=True)


def decoded(decoder, *pieces):
    pair, ids = made(bpe(pieces), decoder=decoder), list(range(len(pieces)))
    assert pair.ours.decode(ids) == pair.reference.decode(ids)
    return pair.ours.decode(ids)


def test_an_unknown_id_is_dropped_only_when_asked():
    pair, ids = real("hub/gpt2"), [15496, 60000]
    assert pair.ours.decode(ids, skip_invalid=True) == pair.reference.decode(ids) == "Hello"
    with pytest.raises(InputError, match="60000"):
        pair.ours.decode(ids)


def test_with_no_decoder_tokens_are_joined_by_spaces():
    assert decoded(None, "a", "##b") == "a ##b"


def test_the_valid_part_of_a_run_of_bytes_is_kept():
    pair = made(bpe(["<0x41>", "<0xFF>"]), decoder=stage("ByteFallback"))
    assert pair.reference.decode([0, 1]) == "\ufffd\ufffd"
    assert pair.ours.decode([0, 1]) == "A\ufffd"


def test_byte_level_passes_a_token_with_a_foreign_character_through():
    assert decoded(byte_level(), "Ġa", "Ġ中") == " aĠ中"


def test_metaspace_removes_every_marker_of_the_first_token():
    assert decoded(metaspace(), "▁▁a▁b", "▁c▁") == "ab c "


def test_word_piece_cleans_each_token_alone_and_a_first_token_keeps_its_prefix():
    assert decoded(WORD_PIECE, "##a", "'", "s", "##b", "?") == "##a ' sb?"


def test_a_stream_does_not_stall_on_a_replacement_character():
    tok = real("hub/gpt2").ours
    assert tok.stream().push(tok.encode("a\ufffd")) == "a\ufffd"
