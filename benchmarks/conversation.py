"""Measures one more turn of an agent: a tool call and its short result, early and late.

    python -m benchmarks.conversation
    python -m benchmarks.conversation --models qwen3 --messages 2 200

Use a quiet machine. The templates come from trl. Gemma 4's runs on Gemma 3's vocabulary, with its
markers added. The last column renders the whole conversation once, as an agent would without this.
"""

import argparse
import itertools
import re
import statistics

from benchmarks.harness import markdown_table, timed
from benchmarks.inputs import data_file, model_file

MODELS = {
    "qwen3": "qwen3",
    "llama3_1": "llama3_1",
    "gptoss": "gptoss",
    "gemma4": "gemma3",
}
"""From a template to a vocabulary."""
HEADER = ["Template", "Messages", "A turn, µs", "tok.chat, µs"]
TURNS = 50

CITY = {"type": "string", "description": "A city"}
PARAMETERS = {"type": "object", "properties": {"city": CITY}, "required": ["city"]}
WEATHER = {"name": "weather", "description": "The weather", "parameters": PARAMETERS}
QUESTION = {"role": "user", "content": "Is it cold in Oslo?"}
FUNCTION = {"name": "weather", "arguments": {"city": "Oslo"}}
CALL = {"role": "assistant", "tool_calls": [{"id": "1", "type": "function", "function": FUNCTION}]}
RESULT = {"role": "tool", "tool_call_id": "1", "content": '{"celsius": -3, "sky": "clear"}'}


def measure(model: str, messages: int) -> list[object]:
    import tokenloom

    template = (data_file("templates") / f"{model}.jinja").read_text("utf-8")
    tok = tokenloom.load(model_file(MODELS[model]).parent)
    if model == "gemma4":
        tok = tok.with_tokens(
            sorted({*re.findall(r'<\|[\w"]+\|?>|<\w+\|>', template)}), special=True
        )
    options = {"tools": [{"type": "function", "function": WEATHER}], "template": template}
    reply = [id for id in tok.chat([QUESTION, CALL, RESULT], **options).labels if id >= 0]

    def turn(talk):
        talk.add_reply(reply)
        talk.add_messages([RESULT])

    talk = tok.conversation([QUESTION], **options)
    for _ in range(messages // 2):
        turn(talk)
    seconds = statistics.median(timed(turn, talk.copy())[0] for _ in range(TURNS))
    whole = [QUESTION, *[CALL, RESULT] * (messages // 2)]
    again = min(timed(lambda: tok.chat(whole, **options))[0] for _ in range(2))
    return [model, messages, 1e6 * seconds, 1e6 * again]


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.conversation",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    parser.add_argument("--messages", nargs="+", type=int, default=[2, 2000])
    given = parser.parse_args()
    cases = itertools.product(given.models, given.messages)
    print(markdown_table(HEADER, itertools.starmap(measure, cases)))


if __name__ == "__main__":
    main()
