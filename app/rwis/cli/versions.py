"""`rwis model`: list, activate, roll back, release and prune model versions."""

from typing import Annotated

import typer

from rwis.cli.connection import ACTOR, transaction

commands = typer.Typer(help="List, activate, roll back and prune model versions.", no_args_is_help=True)
_PINNED = "Version {} is live, and stays so until `rwis model release`."


@commands.command("list")
def list_all() -> None:
    """Show the versions, newest first."""
    from rwis.store.versions import list_versions
    from rwis.weather.grid import time_of

    with transaction() as connection:
        versions = list_versions(connection)
    typer.echo(
        "Version  Made (UTC)        Trained on" if versions else "There is none yet. Run `rwis train`."
    )
    for row in versions:
        worse = row.comparison and not row.comparison["accepted"]
        notes = {
            "live": row.live,
            "pinned": row.pinned,
            "did worse": worse,
            f"damaged: {row.damage}": row.damage,
        }
        span = f"{time_of(row.start):%Y-%m-%d} to {time_of(row.stop - 1):%Y-%m-%d}"
        remarks = ", ".join(note for note, applies in notes.items() if applies)
        typer.echo(f"{row.id:>7}  {row.created_at:%Y-%m-%d %H:%M}  {span}  {remarks}".rstrip())


@commands.command()
def activate(version: int) -> None:
    """Make a version live, and pin it."""
    from rwis.settings import load_settings
    from rwis.store import versions

    with transaction() as connection:
        versions.activate(connection, load_settings().model_dir, version, ACTOR)
    typer.echo(_PINNED.format(version))


@commands.command()
def rollback() -> None:
    """Go back to the version that was live before, and pin it."""
    from rwis.settings import load_settings
    from rwis.store import versions

    with transaction() as connection:
        version = versions.roll_back(connection, load_settings().model_dir, ACTOR)
    typer.echo(_PINNED.format(version))


@commands.command()
def release() -> None:
    """Let training replace the pinned version again."""
    from rwis.store import versions

    with transaction() as connection:
        versions.release(connection)
    typer.echo("No version is pinned.")


@commands.command()
def prune(keep: Annotated[int, typer.Option(min=0, help="How many of the newest to keep.")] = 5) -> None:
    """Delete old versions' files. The live version always stays."""
    from rwis.settings import load_settings
    from rwis.store import versions

    settings = load_settings()
    with settings.database() as database:
        pruned = versions.prune(database, settings.model_dir, keep)
    typer.echo(f"Pruned {len(pruned)} version(s).")
