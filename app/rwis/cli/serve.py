from typing import Annotated

import typer

commands = typer.Typer()


@commands.command()
def serve(
    host: Annotated[
        str | None,
        typer.Option(help="Address to listen on; by default 127.0.0.1. Beyond loopback, reads need a token."),
    ] = None,
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="By default 8000.")] = None,
    jobs: Annotated[
        bool, typer.Option(help="Also pull, score, train and notify. Turn off where `rwis worker` does that.")
    ] = True,
) -> None:
    """Serve the dashboard and the API, and run the scheduled jobs."""
    from rwis.api import server
    from rwis.jobs.logs import configure_logs
    from rwis.settings import load_settings

    chosen = {name: value for name, value in (("host", host), ("port", port)) if value is not None}
    settings = load_settings().model_copy(update=chosen)
    configure_logs(settings)
    with server.bound(settings.host, settings.port) as listener:
        server.serve(settings, listener, jobs=jobs)
