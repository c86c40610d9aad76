"""The command line.

Each module `commands/NAME.py` is one command: a function `NAME` whose annotations declare its
options (see `parameters`). It imports heavy modules in its body, so that `--help` stays quick.
"""

from __future__ import annotations

import importlib
import os
import pkgutil
import signal
import sys
from typing import NoReturn

import click

import tokenloom
from tokenloom.cli import commands
from tokenloom.cli.parameters import Command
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
            # Click's own `main` would report Ctrl-C as bad input.
            group = _application(arguments)
            with group.make_context("tokenloom", list(arguments)) as context:
                group.invoke(context)
        finally:
            sys.stdout.flush()
        sys.exit(0)
    except click.exceptions.Exit as stop:
        sys.exit(stop.exit_code)
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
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


def _application(arguments: list[str]) -> click.Group:
    """It has only the command that the arguments name, if they name one."""
    settings = {"help_option_names": ["-h", "--help"], "max_content_width": 100}
    group = click.Group(help=_HELP, context_settings=settings)
    version = f"tokenloom {tokenloom.__version__}"
    click.version_option(tokenloom.__version__, message=version, help="Show the version.")(group)
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    for name in [name for name in names if name in arguments[:1]] or names:
        module = importlib.import_module(f"{commands.__name__}.{name}")
        group.add_command(Command(getattr(module, name)))
    return group
