import sys
from typing import Annotated

import typer

commands = typer.Typer()

_WELCOME = """
  Dashboard   {dashboard}
  Statuses    curl -H 'Authorization: Bearer {token}' {url}/sensors

That token is an admin's, and lasts until this process stops. `rwis token create` makes lasting ones.
"""


@commands.command()
def serve(
    host: Annotated[
        str | None,
        typer.Option(help="Address to listen on; by default 127.0.0.1."),
    ] = None,
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="By default 8000.")] = None,
    jobs: Annotated[
        bool, typer.Option(help="Also pull, score, train and notify. Turn off where `rwis worker` does that.")
    ] = True,
) -> None:
    """Serve the dashboard and the API, and run the scheduled jobs.

    On a terminal it prints a link that signs you in.
    """
    from rwis.jobs.logs import configure_logs
    from rwis.server import running
    from rwis.services.access import new_token
    from rwis.settings import load_settings

    chosen = {name: value for name, value in (("host", host), ("port", port)) if value is not None}
    settings = load_settings().model_copy(update=chosen)
    configure_logs(settings)
    with running.bound(settings.host, settings.port) as listener:
        # Anywhere but on a terminal, what is printed ends in a log.
        token = new_token() if sys.stdout.isatty() else None
        if token:
            url = running.address(listener)
            listener.listen()
            typer.echo(_WELCOME.format(url=url, dashboard=running.sign_in_link(url, token), token=token))
        running.serve(settings, listener, jobs=jobs, terminal_token=token)
