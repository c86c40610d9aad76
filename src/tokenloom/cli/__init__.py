"""The command line.

Each module `commands/NAME.py` is one command: a function `NAME` with Typer's annotations, or with
the groups in `options`. It imports heavy modules in its body, so that `--help` stays quick.
"""

from __future__ import annotations

import importlib
import os
import pkgutil
import signal
import sys
from typing import Annotated, NoReturn

import typer

from tokenloom.cli import commands
from tokenloom.cli.groups import flattened
from tokenloom.cli.terminal import say
from tokenloom.errors import TokenloomError

_HELP = """Any model's tokenizer, with exactly the reference's ids, fast.

Results go to standard output, messages to standard error.
The exit status is 1 for bad input and 2 for bad usage.

\b
For example:
  tokenloom count openai-community/gpt2 book.txt
"""


def main(arguments: list[str] | None = None) -> NoReturn:
    arguments = sys.argv[1:] if arguments is None else arguments
    if sys.stdout is None:
        say("tokenloom: standard output is closed")
        sys.exit(1)
    try:
        try:
            typer.main.get_command(_application(arguments)).main(arguments, "tokenloom")
        finally:
            sys.stdout.flush()
    except SystemExit as stop:
        if stop.code == 128 + signal.SIGINT:
            _leave_at_once(128 + signal.SIGINT)
        raise
    except KeyboardInterrupt:
        _leave_at_once(128 + signal.SIGINT)
    except BrokenPipeError:
        _leave_at_once(1)
    except TokenloomError as error:
        say(f"tokenloom: {error}")
    except MemoryError:
        say("tokenloom: out of memory")
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        say(f"tokenloom: {place}{error.strerror or error}")
        _leave_at_once(1)
    sys.exit(1)


def _leave_at_once(status: int) -> NoReturn:
    """Waits for no busy thread, and does not try again to write what could not be written."""
    os._exit(status)


def _application(arguments: list[str]) -> typer.Typer:
    application = typer.Typer(
        help=_HELP,
        no_args_is_help=True,
        add_completion=False,
        # Plain help is quicker to load, and takes nothing in a user's arguments for markup.
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    application.callback()(_global_options)
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    for name in [name for name in names if name in arguments[:1]] or names:
        module = importlib.import_module(f"{commands.__name__}.{name}")
        application.command(name)(flattened(getattr(module, name)))
    return application


def _print_version(wanted: bool) -> None:
    if wanted:
        import tokenloom

        print(f"tokenloom {tokenloom.__version__}")
        raise typer.Exit


def _global_options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass
