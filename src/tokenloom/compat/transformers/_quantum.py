"""The NeuralQuantum models' tokenizer, and the worked example of a custom one."""

import json
import string
from pathlib import Path
from typing import Any, ClassVar, Literal

from msgspec.structs import replace

from tokenloom._util.files import read_file, write_files
from tokenloom.compat.tokenizers._pipeline import Pipeline, shell_for
from tokenloom.compat.tokenizers._tokenizer import from_pipeline
from tokenloom.compat.transformers._adapter import Adapter
from tokenloom.errors import InputError
from tokenloom.formats import huggingface, vocab_files
from tokenloom.spec import BPE, Metaspace, Slot, Spec, Template, WhitespaceSplit, WordLevel
from tokenloom.spec.editing import with_tokens
from tokenloom.spec.kinds import blank_spec
from tokenloom.spec.vocabulary import Vocabulary

_CHARACTERS = string.ascii_letters + string.digits + " .,!?;:'\"-()[]{}"
_END = "<|endoftext|>"

File = str | Path | None


class NeuralQuantumTokenizer(Adapter):
    """81 tokens: three special ones, letters, digits, the space and punctuation. EOS is appended.

    Text is encoded character by character. With `split="words"` whole words are looked up.

    >>> NeuralQuantumTokenizer().encode("a b")
    [3, 65, 4, 0]
    """

    vocab_files_names: ClassVar[dict[str, str]] = {
        "vocab_file": "vocab.json",
        "merges_file": "merges.txt",
        "tokenizer_file": "tokenizer.json",
    }

    def __init__(
        self,
        vocab_file: File = None,
        merges_file: File = None,
        tokenizer_file: File = None,
        unk_token: str = _END,
        bos_token: str = _END,
        eos_token: str = _END,
        pad_token: str = _END,
        quantum_token: str = "<|quantum|>",
        classical_token: str = "<|classical|>",
        add_prefix_space: bool = False,
        *,
        split: Literal["characters", "words"] = "characters",
        **kwargs: Any,
    ) -> None:
        if split not in ("characters", "words"):
            raise InputError(f'split must be "characters" or "words", not {split!r}')
        self.split = split
        named = {"quantum_token": quantum_token, "classical_token": classical_token}
        named |= kwargs.pop("model_specific_special_tokens", {})
        first = [str(unk_token), str(named["quantum_token"]), str(named["classical_token"])]
        spec = _vocabulary(first, vocab_file, merges_file, tokenizer_file)
        spec = _with_end(_with_split(spec, first[0], split, add_prefix_space), str(eos_token))
        super().__init__(
            tokenizer_object=from_pipeline(Pipeline(spec, shell_for(spec))),
            unk_token=unk_token,
            bos_token=bos_token,
            eos_token=eos_token,
            pad_token=pad_token,
            add_prefix_space=add_prefix_space,
            split=split,
            **named | kwargs,
        )

    @classmethod
    def convert_to_native_format(cls, **kwargs: Any) -> dict[str, Any]:
        """The constructor reads the files itself."""
        return kwargs

    def build_inputs_with_special_tokens(
        self, token_ids_0: list[int], token_ids_1: list[int] | None = None
    ) -> list[int]:
        return [*token_ids_0, *(token_ids_1 or ()), self.eos_token_id]

    def get_special_tokens_mask(
        self,
        token_ids_0: list[int],
        token_ids_1: list[int] | None = None,
        already_has_special_tokens: bool = False,
    ) -> list[int]:
        if already_has_special_tokens:
            return list(super().get_special_tokens_mask(token_ids_0, token_ids_1, True))
        return [0] * (len(token_ids_0) + len(token_ids_1 or ())) + [1]

    def save_vocabulary(
        self, save_directory: str | Path, filename_prefix: str | None = None
    ) -> tuple[str]:
        prefix = f"{filename_prefix}-" if filename_prefix else ""
        path = Path(save_directory, f"{prefix}vocab.json")
        write_files({path: json.dumps(self.get_vocab(), indent=2, ensure_ascii=False).encode()})
        return (str(path),)


def _vocabulary(special: list[str], vocab: File, merges: File, tokenizer: File) -> Spec:
    """Only its model's pieces and merges, and its added tokens, count."""
    if tokenizer is not None:
        return huggingface.read(read_file(Path(tokenizer)), str(tokenizer))
    spec = vocab_files.from_vocab(list(dict.fromkeys([*special, *_CHARACTERS])), kind="char")
    pieces = spec.model.pieces
    if vocab is not None:
        pieces = vocab_files.read_vocab_json(read_file(Path(vocab)), str(vocab))
    if merges is not None:
        return vocab_files.read_byte_bpe(pieces, read_file(Path(merges)), str(merges))
    return Spec(replace(spec.model, pieces=pieces))


def _with_split(source: Spec, unknown: str, split: str, add_prefix_space: bool) -> Spec:
    pieces, added = source.model.pieces, source.added_tokens
    if pieces.find(unknown) is None:
        raise InputError(f"the unknown token {unknown!r} is not in the vocabulary")
    if split == "words":
        words = WordLevel(pieces, unknown)
        return Spec(words, pre_tokenizers=(WhitespaceSplit(),), added_tokens=added)
    blank = blank_spec("char")
    model = source.model if isinstance(source.model, BPE) else blank.model
    return replace(
        blank,
        model=replace(model, pieces=pieces, unk_token=unknown),
        pre_tokenizers=(Metaspace(" ", "first", split=False),) if add_prefix_space else (),
        added_tokens=added,
    )


def _with_end(spec: Spec, token: str) -> Spec:
    spec = with_tokens(spec, [token], special=True)
    id = Vocabulary(spec).get(token)
    assert id is not None
    template = Template((Slot("A"), Slot(id)), (Slot("A"), Slot("B"), Slot(id)))
    return replace(spec, template=template)
