"""The switch that puts tokenloom under programs that load their tokenizers with transformers."""

import os

from tokenloom.errors import InputError


def patch_transformers() -> None:
    """Makes every tokenizer that transformers loads from now on run on tokenloom.

    One that tokenloom cannot run exactly stays transformers' own, with a warning.
    """
    from tokenloom.compat.transformers._hook import HOOK

    HOOK.set_patched(True)


def unpatch_transformers() -> None:
    """Undoes `patch_transformers`. Tokenizers that are already loaded stay as they are."""
    from tokenloom.compat.transformers._hook import HOOK

    HOOK.set_patched(False)


def vllm_plugin() -> None:
    """vLLM calls this in each of its processes, whenever tokenloom is installed."""
    value = os.environ.get("TOKENLOOM_VLLM", "")
    if value not in ("", "0", "1"):
        raise InputError(f"TOKENLOOM_VLLM must be 0 or 1, not {value!r}")
    if value == "1":
        patch_transformers()
