from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Literal

import typer

if TYPE_CHECKING:
    from rwis.services.context import Context

commands = typer.Typer()
token = typer.Typer(help="Make, list and revoke access tokens.", no_args_is_help=True)
commands.add_typer(token, name="token")

Name = Annotated[str, typer.Argument(help="Who or what holds the token. Alerts' trails show it.")]


@token.command()
def create(
    name: Name,
    role: Annotated[
        Literal["reader", "operator", "admin"],
        typer.Option(help="An operator also acts on alerts and pushes readings; an admin may do everything."),
    ] = "reader",
) -> None:
    """Make a token and print it. Only its hash is stored, so it cannot be shown again."""
    from rwis.services.access import create_token

    with _opened() as context:
        secret = create_token(context, name, role)
    typer.echo(f"The {role} token of {name}. Keep it now; it cannot be shown again.", err=True)
    typer.echo(secret)


@token.command("list")
def list_all() -> None:
    """Show every token's name and role."""
    from rwis.services.access import list_tokens

    with _opened() as context:
        tokens = list_tokens(context)
    if not tokens:
        typer.echo("There are no tokens. `rwis token create` makes one.", err=True)
    width = max((len(one.name) for one in tokens), default=0)
    for one in tokens:
        revoked = f", revoked {context.time(one.revoked_at):%Y-%m-%d}" if one.revoked_at else ""
        typer.echo(f"{one.name:{width}}  {one.role:8}  made {context.time(one.created_at):%Y-%m-%d}{revoked}")


@token.command()
def revoke(name: Name) -> None:
    """Stop a token from working, at once and in every process."""
    from rwis.services.access import revoke_token

    with _opened() as context:
        revoke_token(context, name)
    typer.echo(f"Revoked the token of {name}.")


@contextmanager
def _opened() -> Iterator["Context"]:
    from rwis.services.context import Service
    from rwis.settings import load_settings

    settings = load_settings()
    with settings.database() as database, Service(settings, database).write(None) as context:
        yield context
