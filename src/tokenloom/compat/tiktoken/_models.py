"""Which encoding each of OpenAI's models uses."""

from tokenloom.compat.tiktoken._encoding import Encoding, get_encoding
from tokenloom.compat.tiktoken._errors import UnknownKeyError

# A name that ends in "*" stands for all that start so. The first match counts.
_MODELS = {
    "o200k_harmony": "gpt-oss-*",
    "o200k_base": """
        o1 o1-* o3 o3-* o4-mini o4-mini-* gpt-5* gpt-4.5-* gpt-4.1 gpt-4.1-* gpt-4o gpt-4o-*
        chatgpt-4o-* ft:gpt-4o*""",
    "cl100k_base": """
        gpt-4 gpt-4-* gpt-3.5 gpt-3.5-turbo gpt-3.5-turbo-* gpt-35-turbo gpt-35-turbo-*
        davinci-002 babbage-002 text-embedding-ada-002 text-embedding-3-small
        text-embedding-3-large ft:gpt-4* ft:gpt-3.5-turbo* ft:davinci-002* ft:babbage-002*""",
    "p50k_base": """
        text-davinci-002 text-davinci-003 code-davinci-001 code-davinci-002 code-cushman-001
        code-cushman-002 davinci-codex cushman-codex""",
    "p50k_edit": "text-davinci-edit-001 code-davinci-edit-001",
    "r50k_base": """
        ada babbage curie davinci text-ada-001 text-babbage-001 text-curie-001 text-davinci-001
        text-similarity-ada-001 text-similarity-babbage-001 text-similarity-curie-001
        text-similarity-davinci-001 text-search-ada-doc-001 text-search-babbage-doc-001
        text-search-curie-doc-001 text-search-davinci-doc-001 code-search-ada-code-001
        code-search-babbage-code-001""",
    "gpt2": "gpt2 gpt-2",
}
_NAMES = {name: encoding for encoding, names in _MODELS.items() for name in names.split()}
_PREFIXES = {name[:-1]: encoding for name, encoding in _NAMES.items() if name.endswith("*")}


def encoding_name_for_model(model_name: str) -> str:
    """Raises `KeyError` for a model that is not known."""
    by_prefix = (name for prefix, name in _PREFIXES.items() if model_name.startswith(prefix))
    name = _NAMES.get(model_name) or next(by_prefix, None)
    if name is None:
        raise UnknownKeyError(
            f"the encoding of the model {model_name!r} is not known; name one with get_encoding"
        )
    return name


def encoding_for_model(model_name: str) -> Encoding:
    """Raises `KeyError` for a model that is not known."""
    return get_encoding(encoding_name_for_model(model_name))
