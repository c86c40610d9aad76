"""The files of one model, wherever they lie. Loading opens them only through this class."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from tokenloom._util.file_checks import decode_json, located
from tokenloom._util.files import accessing, read_file
from tokenloom.errors import FormatError

Json = dict[str, Any]

TEMPLATE_FOLDER = "additional_chat_templates"


class ModelFolder:
    """A folder on this machine. `hub.py` has those whose files may have to be fetched."""

    def __init__(self, path: Path, title: str, names: Collection[str]) -> None:
        self.path = path
        self.title = title
        """What the caller knows the folder as."""
        self.names = names

    @staticmethod
    def local(path: Path) -> "ModelFolder":
        return ModelFolder(path, str(path), file_names(path))

    def file(self, name: str, *, optional: bool = False) -> Path | None:
        """Where the file can be read, or `None` if the model has no such file.

        An `optional` file that cannot be fetched counts as absent. Any other is an error.
        """
        return self.path / name if name in self.names else None

    def listing(self) -> list[str]:
        """Whatever bears on loading, apart from the bytes of the files."""
        return sorted(self.names)

    def check_known(self, name: str) -> None:
        """Raises if there is no telling whether the model has this file."""

    def read(self, name: str) -> bytes:
        return read_file(self.file(name) or self.path / name)

    def read_json(self, name: str, *, optional: bool = False) -> Json:
        """A JSON object, which is empty if there is no such file."""
        path = self.file(name, optional=optional)
        if path is None:
            return {}
        data = read_file(path)
        with located(path):
            try:
                return decode_json(data, Json)
            except FormatError as error:
                import json

                import msgspec

                # Python writes Infinity and NaN, which are not JSON, into some models' configs.
                try:
                    return msgspec.convert(json.loads(data), Json)
                except ValueError:
                    raise error from None


def file_names(folder: Path) -> set[str]:
    with accessing(folder):
        names = {path.name for path in folder.iterdir()}
        templates = (folder / TEMPLATE_FOLDER).glob("*.jinja") if TEMPLATE_FOLDER in names else ()
        return names | {f"{TEMPLATE_FOLDER}/{path.name}" for path in templates}
