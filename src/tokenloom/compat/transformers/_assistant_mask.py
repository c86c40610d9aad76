"""`return_assistant_tokens_mask=True` for a template with no generation tags.

transformers gives zeros there. Its text and ids stay as they are, and only the mask is tokenloom's.
"""

import inspect
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from tokenloom.chat.assistant_mask import token_mask
from tokenloom.chat.messages import checked_messages
from tokenloom.tokenizer import Tokenizer, renderer_of

_GENERATION_TAG = re.compile(r"\{%[-+]?\s*generation\s*[-+]?%\}")


def apply_with_mask(
    adapter: Any, tok: Tokenizer, apply: Callable[..., Any], /, *args: Any, **kwargs: Any
) -> Any:
    """`apply` is transformers' own method, and the other arguments are for it."""
    bound = inspect.signature(apply).bind(*args, **kwargs)
    bound.apply_defaults()
    given = bound.arguments
    source = adapter.get_chat_template(given["chat_template"], given["tools"])
    is_valid = given["tokenize"] and given["return_dict"] and not given["continue_final_message"]
    if _GENERATION_TAG.search(source) or not is_valid or given.get("sanitize_control_tokens"):
        return apply(*args, **kwargs)
    given["return_assistant_tokens_mask"] = False
    if "sanitize_control_tokens" in given:  # Its default does not hold for masks.
        given["sanitize_control_tokens"] = False
    result = apply(*bound.args, **bound.kwargs)

    first = given["conversation"][0]
    is_batch = isinstance(first, list | tuple) or hasattr(first, "messages")
    conversations = given["conversation"] if is_batch else [given["conversation"]]
    variables = {**adapter.special_tokens_map, "documents": given["documents"], **given["kwargs"]}
    masks = []
    for conversation, encoding in zip(conversations, result.encodings, strict=True):
        messages = checked_messages(getattr(conversation, "messages", conversation))
        roles = {message["role"] for message in messages}
        mask = np.zeros(len(encoding.ids), int)
        if "assistant" in roles:
            format, options = renderer_of(tok).prepare(
                tools=given["tools"],
                template=source,
                variables=variables,
                trusted=[*roles, "variables"],
                verbatim=True,
            )
            prompts = bool(given["add_generation_prompt"])
            rendered = format.render(messages, options, add_generation_prompt=prompts)
            is_text = np.array(encoding.attention_mask, bool)
            offsets = np.array(encoding.offsets, np.int32).reshape(-1, 2)[is_text]
            mask[is_text] = token_mask(format.answers(rendered, set()), rendered.text, offsets)
        masks.append(mask.tolist())
    result["assistant_masks"] = masks if is_batch or given["return_tensors"] else masks[0]
    if given["return_tensors"]:
        result.convert_to_tensors(tensor_type=given["return_tensors"])
    return result
