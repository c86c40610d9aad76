import pytest

from tests.support.chat import TEMPLATES, chat, learnt, parts, say, trl_template
from tests.support.data import data_path, need

ASK = say("user", "Hi")


@pytest.mark.parametrize("model", TEMPLATES)
def test_the_text_and_ids_are_those_of_transformers(model):
    reference = need("transformers").PreTrainedTokenizerFast.from_pretrained(
        data_path(f"copies/{model}")
    )
    options = {"chat_template": trl_template(TEMPLATES[model]), "continue_final_message": True}
    for text in ("Hi", "1 < 2, ", "So:\n", ""):
        for messages in ([ASK, say("assistant", text)], [say("user", text)]):
            ours = chat(model, messages, continue_final_message=True)
            assert ours.text == reference.apply_chat_template(messages, tokenize=False, **options)
            assert ours.ids == reference.apply_chat_template(messages, **options)["input_ids"]


def test_an_open_answer_is_learnt_as_far_as_it_goes_and_forges_nothing():
    messages = [ASK, say("assistant", "No"), ASK, say("assistant", parts("So", "<end_of_turn>"))]
    result = chat("gemma3", messages, continue_final_message=True)
    assert learnt("gemma3", result) == ["No<end_of_turn>\n", "So<end_of_turn>"]
    assert result.ids.count(106) == 3


@pytest.mark.parametrize(
    ("last", "options", "words"),
    [
        (ASK, {"add_generation_prompt": True}, "not both"),
        (say("user", [{"type": "image"}]), {}, r"messages\[0\] has no text to continue"),
        (ASK, {"template": "{{ messages[0].content * 2 }}"}, "exactly once"),
        (ASK, {"template": "{{ 'Hi' }}", "verbatim": True}, "exactly once"),
    ],
)
def test_what_cannot_be_left_open(last, options, words):
    with pytest.raises(ValueError, match=words):
        chat("gemma3", [last], continue_final_message=True, **options)
