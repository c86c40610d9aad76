"""A GGUF vocabulary's special tokens. llama.cpp goes by their names as well as by the metadata."""

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from tokenloom._kernel import Pieces
from tokenloom.formats.gguf.metadata import Metadata
from tokenloom.formats.sentencepiece import PieceType
from tokenloom.spec import AddedToken

_ENDINGS = (
    *("<|eot_id|>", "<|eom_id|>", "<|im_end|>", "<|end|>", "<|return|>", "<|call|>", "<|calls|>"),
    *("<|flush|>", "<end_of_turn>", "<|endoftext|>", "</s>", "<EOT>", "_<EOT>", "[EOT]", "[EOS]"),
    *("<|end_of_text|>", "<end_of_utterance>", "<eos>", "<turn|>", "<|tool_response>"),
    *("<｜end▁of▁sentence｜>", "<|eot|>", "[e~[", "<|ifm|im_end|>"),
)
# By role, the names that are taken for control tokens where the metadata gives the role no id.
_INFILLING = {
    ("fim_pre", "prefix"): "<|fim_prefix|> <fim-prefix> <fim_prefix> <｜fim▁begin｜> <PRE> ▁<PRE> "
    "<|code_prefix|> <|prefix|> <|plamo:fim_prefix|>",
    ("fim_suf", "suffix"): "<|fim_suffix|> <fim-suffix> <fim_suffix> <｜fim▁hole｜> <SUF> ▁<SUF> "
    "<|code_suffix|> <|suffix|> <|plamo:fim_suffix|>",
    ("fim_mid", "middle"): "<|fim_middle|> <fim-middle> <fim_middle> <｜fim▁end｜> <MID> ▁<MID> "
    "<|code_middle|> <|middle|> <|plamo:fim_middle|>",
    ("fim_pad",): "<|fim_pad|> <fim-pad> <fim_pad> <PAD> [PAD]",
    ("fim_rep",): "<|fim_repo|> <|repo_name|> <fim-repo> <REPO> <reponame>",
    ("fim_sep",): "<|file_sep|> <|plamo:file_separator|>",
}
_ALWAYS_MATCHED = ("<|channel|>", "<|message|>", "<|start|>", "<|constrain|>")
# In the vocabularies that have one of these, "</s>" is just a tag of HTML.
_WITH_ORDINARY_CLOSING_S = ("<|tool_response>", "<|plamo:eos|>", '<rfl:parameter name="')
_WITH_STRIPPING_MASK = (
    *("jina-v2-de", "jina-v2-es", "jina-v2-code", "mmbert"),
    *("nomic-bert-moe", "jina-bert-v3"),
)


class SpecialTokens:
    def __init__(self, metadata: Metadata, pieces: Pieces, types: NDArray[np.int64]) -> None:
        self._metadata = metadata
        self._pieces = pieces
        self.types = types.copy()
        endings = self._present(*_ENDINGS)
        if metadata.text("tokenizer.ggml.pre") == "flint":
            endings |= self._present("<|user|>", "<|observation|>")
        self.types[list(endings.values())] = PieceType.CONTROL
        self._infilling: dict[str, int | None] = {}
        for roles, names in _INFILLING.items():
            id = next((id for id in map(self.id_of, roles) if id is not None), None)
            if id is None and (found := self._present(*names.split())):
                id = next(iter(found.values()))
                self.types[id] = PieceType.CONTROL
            self._infilling[roles[0]] = id
        self.types[list(self._present(*_ALWAYS_MATCHED).values())] = PieceType.USER_DEFINED
        calls = endings.keys() & {"<|call|>", "<|calls|>"}
        if calls and "<|end|>" in endings and endings.keys() & {"<|return|>", "<|flush|>"}:
            self.types[endings.pop("<|end|>")] = PieceType.USER_DEFINED
        if "</s>" in endings and self._present(*_WITH_ORDINARY_CLOSING_S):
            self.types[endings.pop("</s>")] = PieceType.NORMAL
        self._endings = endings

    def _present(self, *names: str) -> dict[str, int]:
        return {name: id for name in names if (id := self._pieces.find(name)) is not None}

    def id_of(self, role: str, default: int | None = None) -> int | None:
        """An id that is outside the vocabulary counts as not given."""
        given = self._metadata.get(f"tokenizer.ggml.{role}_token_id", int)
        ids = (id for id in (given, default) if id is not None and 0 <= id < len(self._pieces))
        return next(ids, None)

    def eos_ids(self, default: int | None) -> tuple[int, ...]:
        """Every id at which llama.cpp stops, and those that Ollama's files list."""
        listed = listed_eos_ids(self._metadata)
        ids = (
            *(self.id_of("eos", default), self.id_of("eot"), self.id_of("eom")),
            *(id for id in listed if 0 <= id < len(self._pieces)),
            *self._endings.values(),
            *(self._infilling[role] for role in ("fim_pad", "fim_rep", "fim_sep")),
        )
        return tuple(id for id in dict.fromkeys(ids) if id is not None)

    def further_named_tokens(self) -> dict[str, str]:
        # The format itself misspells "seperator".
        ids = {"sep_token": self.id_of("seperator"), "mask_token": self.id_of("mask")}
        ids["cls_token"] = self.id_of("cls")
        return {role: self._pieces.text(id) or "" for role, id in ids.items() if id is not None}

    def added_tokens(self) -> tuple[AddedToken, ...]:
        matched = np.isin(
            self.types, (PieceType.UNKNOWN, PieceType.CONTROL, PieceType.USER_DEFINED)
        )
        tokens = [
            AddedToken(
                id, self._pieces.text(id) or "", int(self.types[id]) != PieceType.USER_DEFINED
            )
            for id in np.flatnonzero(matched).tolist()
        ]
        kinds = map(self._metadata.text, ("tokenizer.ggml.pre", "general.architecture"))
        if any(kind in _WITH_STRIPPING_MASK for kind in kinds):
            return tuple(replace(token, lstrip=token.content == "<mask>") for token in tokens)
        name = self._metadata.text("general.name").lower()
        if "phi-3" in name or "phi3" in name:
            plain = ("<unk>", "<s>", "<|endoftext|>")
            return tuple(replace(token, rstrip=token.content not in plain) for token in tokens)
        if "modern-bert" in name:
            return tuple(replace(token, lstrip=token.content == "[MASK]") for token in tokens)
        return tuple(tokens)


def listed_eos_ids(metadata: Metadata) -> list[int]:
    ids = metadata.get("tokenizer.ggml.eos_token_ids", np.ndarray)
    return [] if ids is None or ids.dtype.kind not in "iu" else ids.tolist()
