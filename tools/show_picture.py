"""Runs `tokenloom show` and draws its output as docs/show.svg.

python -m tools.show_picture
"""

import io
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from rich.console import Console
from rich.text import Text

PICTURE = Path(__file__).resolve().parents[1] / "docs/show.svg"
TEXT = "Tokenizers weave naïve text into 50,257 ids."
ARGUMENTS = ["show", "openai-community/gpt2", "-t", TEXT]
WIDTH = 88


def main():
    colours = {"FORCE_COLOR": "1", "NO_COLOR": "", "TERM": "xterm", "COLORTERM": "truecolor"}
    output = subprocess.check_output(
        [sys.executable, "-m", "tokenloom", *ARGUMENTS],
        env={**os.environ, **colours, "COLUMNS": str(WIDTH)},
    )
    console = Console(file=io.StringIO(), record=True, width=WIDTH)
    console.print(Text(f"$ tokenloom {shlex.join(ARGUMENTS)}"))
    console.print(Text.from_ansi(output.decode().rstrip()))
    picture = console.export_svg(title="tokenloom show", unique_id="show")
    # Rich's style sheet would fetch a font. Without it, the viewer's monospace font serves.
    PICTURE.write_bytes(re.sub(r"\s*@font-face \{.*?\}", "", picture, flags=re.DOTALL).encode())


if __name__ == "__main__":
    main()
