"""The patterns of a .gitignore file, which `--exclude` shares."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from pathspec import GitIgnoreSpec

from tokenloom.errors import InputError

# To pathspec, a pattern for a folder also matches all that is below it, so "!src/" would bring back
# every ignored file in src. To git it matches only the folder. This last part, which is added to
# both pattern and path, makes a pattern match up to the path's end.
_END = "/\0"
_LINE = re.compile(r"(?s)(?P<negation>!?)(?P<glob>.*?)(?P<slash>/?)(?:(?<!\\) +)?")


class Patterns:
    def __init__(self, lines: Iterable[str], *, strict: bool) -> None:
        """Without `strict`, a malformed pattern matches nothing, as in git."""
        self._last_first: list[tuple[Any, bool]] = []
        for line in lines:
            try:
                self._add(line)
            except (ValueError, re.error) as error:
                if strict:
                    raise InputError(f"--exclude: {line!r} is not a valid pattern") from error
        self._last_first.reverse()

    def verdict(self, path: str) -> bool | None:
        """Whether the path is left out, or `None` if no pattern matches. A folder's ends in "/"."""
        is_folder, ended = path.endswith("/"), path.removesuffix("/") + _END
        for pattern, is_for_folders in self._last_first:
            if (is_folder or not is_for_folders) and pattern.match_file(ended):
                return bool(pattern.include)
        return None

    def _add(self, line: str) -> None:
        parts = _LINE.fullmatch(line)
        if parts and (glob := parts["glob"]) and not line.startswith("#"):
            glob = glob if "/" in glob else f"**/{glob}"
            glob += "/*" * glob.endswith("/**")
            spec = GitIgnoreSpec.from_lines([parts["negation"] + glob + _END])
            self._last_first += [(pattern, bool(parts["slash"])) for pattern in spec.patterns]
