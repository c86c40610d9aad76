"""Real chat templates, and conversations to render with them."""

from functools import cache

from tests.support.corpus import tokenizer
from tests.support.data import data_path

TEMPLATES = {
    "qwen3": "qwen3",
    "llama3_1": "llama3_1",
    "gemma3": "gemma3",
    "gptoss": "gptoss",
    "deepseek_v3": "deepseekv3",
}
"""From a model to the name that trl has for its template."""

CITY = {"type": "string", "description": 'Such as <Oslo> & "Köln"'}
PARAMETERS = {"type": "object", "properties": {"city": CITY}, "required": ["city"]}
TOOLS = [
    {
        "type": "function",
        "function": {"name": "weather", "description": "The weather", "parameters": PARAMETERS},
    }
]


@cache
def trl_template(name):
    return (data_path("templates") / f"{name}.jinja").read_text("utf-8")


def chat(model, messages, **options):
    options.setdefault("template", trl_template(TEMPLATES[model]))
    return tokenizer(f"copies/{model}").chat(messages, **options)


def say(role, content, **more):
    return {"role": role, "content": content, **more}


def tool_use(model, result="3 < 4 °C", reasoning=None):
    """A question, a call, its result and an answer, as this model's template wants them."""
    arguments = '{"city": "Oslo"}' if model == "deepseek_v3" else {"city": "Oslo"}
    call = {"type": "function", "function": {"name": "weather", "arguments": arguments}}
    thought = {"reasoning_content": reasoning, "thinking": reasoning} if reasoning else {}
    return [
        say("user", "Is it cold in Oslo?"),
        say("assistant", "", tool_calls=[call], **thought),
        say("tool", result),
        say("assistant", "Yes.", **thought),
    ]


def learnt(model, result):
    """The text of each run of ids that the mask covers."""
    runs = [[]]
    for id, wanted in zip(result.ids, result.assistant_mask, strict=True):
        if wanted:
            runs[-1].append(id)
        else:
            runs.append([])
    return [tokenizer(f"copies/{model}").decode(run) for run in runs if run]
