"""`tokenloom check`: finds what spoils models in practice."""

from collections.abc import Iterable

from tokenloom.documents.reader import Document
from tokenloom.errors import FormatError
from tokenloom.inspection import chat_checks, file_checks, token_checks
from tokenloom.inspection.findings import Finding
from tokenloom.loading.api import load
from tokenloom.loading.model_config import ModelConfig
from tokenloom.loading.model_folder import ModelFolder
from tokenloom.loading.sources import find


def check(
    source: str,
    documents: Iterable[Document] | None = None,
    *,
    revision: str | None = None,
    subfolder: str | None = None,
    pattern: str | None = None,
) -> list[Finding]:
    """The errors, and then the notes. The round trip is tried on `documents`, or on samples."""
    try:
        tok = load(source, revision=revision, subfolder=subfolder, pattern=pattern)
        found = find(source, revision, subfolder)
        folder = found if isinstance(found, ModelFolder) else None
        model = None if folder is None else ModelConfig(folder)
    except FormatError as error:
        return [Finding("error", "files", str(error), "Repair or replace that file.")]
    findings = [
        *(token_checks.embedding(tok, model) if model else ()),
        *(file_checks.check(tok, folder) if folder else ()),
        *token_checks.roles(tok),
        *chat_checks.check(tok, model),
        *token_checks.unreachable(tok),
        *token_checks.round_trip(tok, documents),
    ]
    return sorted(dict.fromkeys(findings), key=lambda finding: finding.level != "error")
