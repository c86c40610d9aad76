"""What a model's own `config.json` and `generation_config.json` say about its tokenizer."""

from tokenloom._util.file_checks import located
from tokenloom.errors import FormatError
from tokenloom.loading.model_folder import ModelFolder

CONFIG = "config.json"
GENERATION_CONFIG = "generation_config.json"


class ModelConfig:
    def __init__(self, folder: ModelFolder, *, optional: bool = True) -> None:
        self._folder = folder
        self._config = folder.read_json(CONFIG, optional=optional)
        self.generation = folder.read_json(GENERATION_CONFIG, optional=True)
        self.model_type = str(self._config.get("model_type") or "")
        self.tokenizer_class = str(self._config.get("tokenizer_class") or "")

    @property
    def exists(self) -> bool:
        return bool(self._config or self.generation)

    @property
    def vocab_size(self) -> int | None:
        """The rows of the embedding. A multimodal model has them in its text model's section."""
        for section in (self._config.get("text_config"), self._config):
            if isinstance(section, dict) and isinstance(size := section.get("vocab_size"), int):
                return size
        return None

    @property
    def stop_ids(self) -> list[int]:
        """The ids at which transformers stops. Its generation config outranks the other."""
        with located(f"{self._folder.path / GENERATION_CONFIG}: eos_token_id"):
            stated = _ids(self.generation.get("eos_token_id"))
        return stated or list(dict.fromkeys(self.ids("eos_token")))

    @property
    def has_other_media(self) -> bool:
        return "visual" in self._config or "audio" in self._config

    def ids(self, role: str) -> list[int]:
        """Every id that the files give for a role such as "eos_token", the surest first."""
        ids = []
        for name, file in ((GENERATION_CONFIG, self.generation), (CONFIG, self._config)):
            nested = file.get("text_config")
            for section in (file, nested if isinstance(nested, dict) else {}):
                with located(f"{self._folder.path / name}: {role}_id"):
                    ids += _ids(section.get(f"{role}_id"))
        return ids

    @property
    def lacks_type_ids(self) -> bool:
        """Whether the model has no embedding for a second type id."""
        if self.model_type in ("", "xlnet", "funnel"):
            return False
        return self._config.get("type_vocab_size") in (None, 0, 1)


def _ids(value: object) -> list[int]:
    match value:
        case None | str():  # A few configs hold a token's text here, which transformers cannot use.
            return []
        case int() if not isinstance(value, bool):
            return [value]
        case list():
            return [id for item in value for id in _ids(item)]
    raise FormatError(f"{value!r:.60} is not an id or a list of ids")
