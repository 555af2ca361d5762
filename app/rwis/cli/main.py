"""The entry point: gathers the commands, and prints a user's errors without a traceback."""

import gc
import sys

import typer

from rwis.cli import access, check, demo, evaluate, operate, register, serve, snow, trial
from rwis.errors import RwisError

_OBJECTS_PER_COLLECTION = 50_000
"""At Python's 700, looking for cycles among the libraries' objects takes a quarter of a command's start."""

app = typer.Typer(
    help="Find broken road weather sensors: which, how and since when.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (demo, check, trial, operate, serve, access, evaluate, snow):
    app.add_typer(module.commands)
app.add_typer(register.commands, name="instrument")


def run() -> None:
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    try:
        app()
    except (RwisError, OSError) as error:
        print(f"rwis: {error}", file=sys.stderr)
        sys.exit(1)
    finally:
        gc.freeze()  # Or Python looks through every module for cycles before it ends.
