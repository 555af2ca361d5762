"""The entry point: gathers the commands, and prints a user's errors without a traceback."""

import sys

import typer

from rwis.cli import access, check, demo, evaluate, operate, register, serve, snow, trial
from rwis.errors import RwisError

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
    try:
        app()
    except (RwisError, OSError) as error:
        print(f"rwis: {error}", file=sys.stderr)
        sys.exit(1)
