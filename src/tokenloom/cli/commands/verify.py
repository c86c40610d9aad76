from typing import Annotated

from tokenloom.cli.parameters import Argument
from tokenloom.cli.results import report
from tokenloom.cli.summary import summarize
from tokenloom.cli.terminal import say, write


def verify(
    folder: Annotated[str, Argument(metavar="DIR", help="A folder or URL that pack wrote.")],
) -> None:
    """Check a packed folder against its manifest.

    Reads every shard and compares sizes, checksums and counts. Exits with 1 if any differs.
    """
    from tokenloom.corpus.packed import find_faults, read_manifest
    from tokenloom.corpus.storage import storage_path

    path = storage_path(folder)
    manifest = read_manifest(path)
    faults = 0
    for fault in find_faults(path, manifest):
        say(f"tokenloom: {fault}")
        faults += 1
    if faults:
        raise SystemExit(1)
    report(summarize(path, manifest))
    write("OK: every file matches the manifest\n")
