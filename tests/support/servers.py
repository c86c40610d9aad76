"""Drives the tokenizer and detokenizer modules of vLLM or SGLang, which need no GPU.

    python -m tests.support.servers vllm|sglang PACKAGE_FOLDER MODEL_FOLDER...

Prints, as JSON, what each model gives with the stock tokenizer and on tokenloom. It runs in a
process of its own, since both packages change transformers when they are imported.
"""

import json
import os
import pickle
import sys
from array import array
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import SimpleNamespace
from unittest.mock import MagicMock

import tokenloom

PROMPT = "Héllo there, how are you? 中文"
ANSWER = " I am fine 😀, 你好 naïve <b> world.\n\nThe end"


class Absent(MetaPathFinder, Loader):
    """Mocks the dependencies that the package itself imports, and that are not installed."""

    def __init__(self, package):
        self.package = package

    def find_spec(self, name, path, target=None):
        frame = sys._getframe(1)
        while frame.f_code.co_filename.startswith("<frozen importlib._bootstrap"):
            frame = frame.f_back
        parent = sys.modules.get(name.partition(".")[0])
        is_ours_to_mock = path is None or parent.__spec__.loader is self
        # An import within a function is a probe, such as for a TPU.
        is_needed = frame.f_code.co_name == "<module>"
        if is_ours_to_mock and is_needed and frame.f_code.co_filename.startswith(self.package):
            return ModuleSpec(name, self, is_package=True)
        return None

    def exec_module(self, module):
        module.__getattr__ = lambda name: getattr(MagicMock(), name)


class GpuKernels(Absent):
    def find_spec(self, name, path, target=None):
        return ModuleSpec(name, self, is_package=True) if name.startswith(self.package) else None


def is_ours(tok):
    return type(tok.backend_tokenizer).__module__.startswith("tokenloom")


def answer_ids(tok):
    return [*tok.encode(ANSWER, add_special_tokens=False), tok.eos_token_id, tok.eos_token_id]


def under_vllm(tok):
    from vllm.tokenizers import maybe_make_thread_pool
    from vllm.v1.engine.detokenizer import IncrementalDetokenizer

    tok = pickle.loads(pickle.dumps(maybe_make_thread_pool(tok, 2)))
    prompt, deltas = tok(PROMPT)["input_ids"], []
    for skip in (True, False):
        options = {"stop": None, "min_tokens": 0, "include_stop_str_in_output": False}
        options |= {"skip_special_tokens": skip, "spaces_between_special_tokens": False}
        request = SimpleNamespace(
            request_id="one", prompt_token_ids=prompt, sampling_params=SimpleNamespace(**options)
        )
        detokenizer = IncrementalDetokenizer.from_new_request(tok, request)
        for id in answer_ids(tok):
            detokenizer.update([id], False)
            deltas.append(detokenizer.get_next_output_text(False, delta=True))
    return {"is_ours": is_ours(tok), "prompt": prompt, "deltas": deltas}


def vllm(folders):
    from vllm.tokenizers.hf import CachedHfTokenizer, get_cached_tokenizer

    from tokenloom.compat._patch import vllm_plugin
    from tokenloom.compat.transformers import AutoTokenizer, wrap

    def run(load):
        return [under_vllm(load(folder)) for folder in folders]

    vllm_plugin()
    results = {"stock": run(CachedHfTokenizer.from_pretrained)}
    results["stand-in"] = run(lambda f: get_cached_tokenizer(AutoTokenizer.from_pretrained(f)))
    results["wrap"] = run(lambda folder: get_cached_tokenizer(wrap(tokenloom.load(folder))))
    os.environ["TOKENLOOM_VLLM"] = "1"
    vllm_plugin()
    return results | {"patched": run(CachedHfTokenizer.from_pretrained)}


def under_sglang(folder):
    from sglang.srt.hf_transformers import get_tokenizer
    from sglang.srt.managers.detokenizer_manager import DetokenizerManager
    from sglang.srt.managers.incremental_detokenize import DetokenizeHeader, DetokenizeStateTable

    # Its constructor opens sockets to the other processes.
    manager = object.__new__(DetokenizerManager)
    manager.tokenizer = tok = get_tokenizer(folder)
    manager.disable_tokenizer_batch_decode = False
    manager.detokenize_state_table = DetokenizeStateTable(capacity=8)
    prompt, deltas = tok.encode(PROMPT), []
    for skip in (True, False):
        header = DetokenizeHeader(
            prompt_tail_ids=array("q", prompt[-5:]),
            skip_special_tokens=skip,
            spaces_between_special_tokens=False,
            no_stop_trim=False,
            http_worker_ipc=None,
        )
        state = manager.detokenize_state_table.start(rid="one", header=header, vocab_size=len(tok))
        output = SimpleNamespace(rids=["one"], finished_reasons=[None])
        for count, id in enumerate(answer_ids(tok), 1):
            state.append_row(
                rid="one",
                output_ids=array("q", [id]),
                completion_tokens=count,
                is_beam=False,
                vocab_size=len(tok),
            )
            deltas += manager._decode_batch_token_id_output(output, [state])
        manager.detokenize_state_table.release("one")
    return {"is_ours": is_ours(tok), "prompt": prompt, "deltas": deltas}


def sglang(folders):
    sys.meta_path.insert(0, GpuKernels("sglang.kernels"))
    stock = list(map(under_sglang, folders))
    tokenloom.patch_transformers()
    return {"stock": stock, "patched": list(map(under_sglang, folders))}


if __name__ == "__main__":
    # These must see what is really installed.
    import xgrammar  # noqa: F401
    from transformers import AutoProcessor, AutoTokenizer  # noqa: F401

    server, package, *folders = sys.argv[1:]
    sys.path.append(package)
    sys.meta_path.append(Absent(package))
    print(json.dumps({"vllm": vllm, "sglang": sglang}[server](folders)))
