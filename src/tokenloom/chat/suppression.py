"""The turn markers of a tokenizer's own templates, which `parse_special=False` suppresses.

Some files do not call their turn markers special, as DeepSeek's does not. Telling those from markup
such as `<think>` takes running the template. For most tokenizers, a look at the template's source
shows that it can write no added token but special ones, and then Jinja is not even imported.
"""

import re
from collections.abc import Mapping

from tokenloom.chat.token_text import REASONING, completable, is_tag
from tokenloom.errors import InputError
from tokenloom.spec import Spec
from tokenloom.spec.vocabulary import named_tokens

_KEY = re.compile(r"""\[(['"])\w+\1""")
"""As in `message['role']`, where the bracket does not end a literal."""
_END_OF_LITERAL = re.compile(r"""['"]|\s*\{[{%#]""")
_ESCAPE_SEQUENCE = re.compile(r"\\[uUxN0-7]")


def turn_markers_to_suppress(spec: Spec) -> set[str]:
    """Those that are not special, with BOS and EOS. Special ones may be among them."""
    plain = [token.content for token in spec.added_tokens if not token.special]
    if not (plain and spec.settings.chat_templates):
        return set()
    named = named_tokens(spec)
    markers = {named["bos_token"]} if "bos_token" in named else set()
    markers |= eos_tokens(spec, named)
    for _, source in spec.settings.chat_templates:
        by_name = {token for role, token in named.items() if role in source}
        if not by_name.isdisjoint(plain) or tags_written(source, plain):
            markers |= turn_markers_of(spec, source)
    return markers


def turn_markers_of(spec: Spec, source: str) -> frozenset[str]:
    """For a template that cannot be compiled, any tag in its source may be one."""
    from tokenloom.chat.layout import Layout
    from tokenloom.chat.probing import Prober
    from tokenloom.chat.template import compile_template

    try:
        template = compile_template(source)
    except InputError:
        written = (token.content for token in spec.added_tokens if token.content in source)
        return frozenset(
            token for token in written if is_tag(token) and not REASONING.search(token)
        )
    return Layout(Prober(template, named_tokens(spec)), spec.added_tokens).turn_markers


def eos_tokens(spec: Spec, named: Mapping[str, str]) -> set[str]:
    """The added tokens that stop the model, and the named EOS."""
    tokens = {token.content for token in spec.added_tokens if token.id in spec.settings.eos_ids}
    return tokens | set(filter(None, [named.get("eos_token")]))


def tags_written(source: str, tokens: list[str]) -> set[str]:
    """The tags that the source has, or of which a literal ends with the start."""
    if _ESCAPE_SEQUENCE.search(source):
        return set(filter(is_tag, tokens))
    literals = _END_OF_LITERAL.split(_KEY.sub("", source))
    whole = (token for token in tokens if token in source and is_tag(token))
    return {*completable(tokens, literals), *whole}
