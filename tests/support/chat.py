"""Real chat templates, and conversations to render with them."""

import json
import random
import re
from functools import cache
from itertools import groupby

import tokenloom
from tests.support.corpus import tokenizer
from tests.support.data import data_path, sample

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


def stock_templates():
    """The names of trl's copies of real templates, without those that it has marked itself."""
    names = (path.stem for path in data_path("templates").glob("*.jinja"))
    return sorted(name for name in names if not name.endswith("_training"))


def distinct_templates():
    """Of the many versions of a stock template, the first."""
    return [name for name in stock_templates() if not re.search(r"_v\d+$", name)]


TAG = re.compile(r"</?[|｜]?[\w▁:\"]+[|｜]?>|\[/?[A-Z_]{3,}\]")
NAMED = {"bos_token": "<BOS>", "eos_token": "<EOS>"}
ROLE_TAGS = ["<|system|>", "<|user|>", "<|assistant|>", "<|tool|>"]


@cache
def byte_tokenizer(source):
    """One token for each byte, so that a mask is exact to the character, and one for each tag."""
    tags = {*TAG.findall(source), *NAMED.values(), *ROLE_TAGS}
    return tokenloom.load("bytes").with_tokens(sorted(tags), special=True)


def render(source, messages, variables=(), **options):
    """With the `byte_tokenizer` of a template."""
    variables = NAMED | dict(variables)
    return byte_tokenizer(source).chat(messages, template=source, variables=variables, **options)


def chat(model, messages, **options):
    options.setdefault("template", trl_template(TEMPLATES[model]))
    return tokenizer(f"copies/{model}").chat(messages, **options)


def say(role, content, **more):
    return {"role": role, "content": content, **more}


def parts(*texts):
    return [{"type": "text", "text": text} for text in texts]


def call(arguments, name="weather", id="call12345"):
    return {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}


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


def tools_for(model):
    """DeepSeek's template writes calls, but has no place for the list of tools."""
    return None if model == "deepseek_v3" else TOOLS


def learnt(model, result):
    """The text of each run of ids that the mask covers. `model` may also be a tokenizer."""
    tok = tokenizer(f"copies/{model}") if isinstance(model, str) else model
    runs = groupby(zip(result.ids, result.assistant_mask, strict=True), lambda pair: pair[1])
    return [tok.decode([id for id, _ in run]) for is_learnt, run in runs if is_learnt]


def chat_model(folder, model="qwen3"):
    """A model's folder, with trl's copy of its template."""
    folder.mkdir(parents=True, exist_ok=True)
    for path in data_path(f"copies/{model}").iterdir():
        (folder / path.name).write_bytes(path.read_bytes())
    (folder / "chat_template.jinja").write_text(trl_template(TEMPLATES[model]), "utf-8")
    return folder


def conversations_of_text(count, seed=0):
    """Records of one to three exchanges, with texts of many lengths."""
    rng, text = random.Random(seed), " ".join(sample("english", 40, 2000))

    def some(most):
        start = rng.randrange(len(text) - most)
        return text[start : start + rng.randint(10, most)]

    def exchange():
        return say("user", some(200)), say("assistant", some(600))

    turns = (rng.choice([1, 1, 2, 3]) for _ in range(count))
    return [{"messages": [each for _ in range(n) for each in exchange()]} for n in turns]


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)
