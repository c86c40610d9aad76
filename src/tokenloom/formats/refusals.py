"""The error that every writer raises when its format cannot hold a tokenizer exactly."""

from tokenloom.errors import UnsupportedError


def inexact(target: str, doubts: list[str], *, can_go_on: bool = True) -> UnsupportedError:
    """The refusal to write a file with which ids could change."""
    reasons = "; ".join(doubts)
    if not can_go_on:
        return UnsupportedError(f"this tokenizer cannot be written as {target}: {reasons}")
    return UnsupportedError(
        f"as {target} this tokenizer could give other ids: {reasons}. "
        "To write it anyway, pass allow_inexact=True (--allow-inexact)"
    )
