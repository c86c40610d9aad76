"""Which of the assistant's messages are learnt, by `train_on` and by their `weight`."""

from tokenloom.chat.messages import Message
from tokenloom.errors import InputError

TRAIN_ON = ("all", "last")


def unlearnt_answers(messages: list[Message], train_on: str) -> set[int]:
    """The indices of those that are not. It raises if none is left to learn."""
    answers = [index for index, message in enumerate(messages) if message["role"] == "assistant"]
    if not answers:  # A template's generation tags may still mark another role.
        return set()
    unlearnt = set(answers[:-1] if train_on == "last" else ())
    for index in answers:
        weight = messages[index].get("weight", 1)
        if weight not in (0, 1):
            raise InputError(f"messages[{index}] has the weight {weight!r}; it must be 0 or 1")
        if weight == 0:
            unlearnt.add(index)
    if len(unlearnt) == len(answers):
        which = "the last answer" if train_on == "last" else "every answer"
        raise InputError(f"there is nothing to learn, since {which} has the weight 0")
    return unlearnt
