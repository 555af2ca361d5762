import base64
import os
import secrets
import shlex
import signal
import sys
import tempfile
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from rwis.cli.terminal import progress_bars

commands = typer.Typer()

_WELCOME = """
This network is SIMULATED: {stations} made-up stations with {faults} seeded faults.

  Dashboard   {dashboard}
  API         {url}/docs
  Token       {token}

The token is an admin's, and lasts for this run. Try an operator's action with it:

  curl -H 'Authorization: Bearer {token}' '{url}/incidents'
  curl -X POST -H 'Authorization: Bearer {token}' {url}/incidents/{incident}/acknowledge

The pages Register and Report run a maintenance programme. To measure detection on this network:

  RWIS_DATABASE_URL={database} rwis trial
{tickets}
New readings arrive every hour. Ctrl-C stops the demo and deletes its data."""


@commands.command()
def demo(
    port: Annotated[int, typer.Option(min=0, max=65535, help="On 127.0.0.1; 0 takes a free one.")] = 8000,
    browse: Annotated[
        bool, typer.Option("--open/--no-open", help="Open the dashboard, if run from a desktop's terminal.")
    ] = True,
    webhook: Annotated[
        str | None, typer.Option(metavar="URL", help="Post the incidents' events to a receiver of yours.")
    ] = None,
) -> None:
    """Serve a simulated network with faults, trained and scored.

    It needs no network, works in a scratch folder, and ignores rwis.toml and RWIS_* variables.
    """
    typer.echo("Simulating a road weather network, training on it and scoring it...", err=True)
    from rwis.jobs.logs import configure_logs
    from rwis.server import running
    from rwis.services.access import new_token
    from rwis.services.context import Service
    from rwis.services.demo import STATIONS, Demo
    from rwis.services.incidents import IncidentQuery, list_incidents
    from rwis.settings import Settings

    # So that the scratch folder goes, also when the demo is stopped before it serves.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if webhook and not webhook.startswith(("http://", "https://")):
        raise typer.BadParameter("it starts with http:// or https://", param_hint="--webhook")
    token, secret = new_token(), f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"
    with (
        running.bound("127.0.0.1", port) as listener,
        tempfile.TemporaryDirectory(prefix="rwis-demo-") as scratch,
    ):
        settings = Settings.only(
            database_url=f"sqlite:///{Path(scratch, 'demo.db')}",
            model_dir=Path(scratch, "models"),
            channels={"demo": {"url": webhook, "secret": secret}} if webhook else {},
            log_format="text",
            log_level="warning",
        )
        configure_logs(settings)
        with settings.database() as database:
            network = Demo(database, settings, datetime.now(UTC))
            with progress_bars() as progress:
                network.prepare(progress)
            with Service(settings, database).read() as context:
                worst = [incident.id for incident in list_incidents(context, IncidentQuery(limit=1)).items]
            facts = {"stations": STATIONS, "faults": len(network.faults), "incident": next(iter(worst), 1)}
            facts["database"] = shlex.quote(settings.database_url.get_secret_value())
            facts["tickets"] = f"\nEvents go to your webhook, signed with {secret}\n" if webhook else ""
            url = running.address(listener)
            dashboard = running.sign_in_link(url, token)
            listener.listen()
            typer.echo(_WELCOME.format(url=url, dashboard=dashboard, token=token, **facts))
            if browse and _at_a_desktop():
                typer.launch(dashboard)
            with network.running():
                running.serve(settings, listener, jobs=True, simulated=True, terminal_token=token)


def _at_a_desktop() -> bool:
    """Elsewhere the browser might be a text one, which would take over the terminal."""
    screen = sys.platform in ("darwin", "win32") or {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ)
    return bool(screen) and sys.stdout.isatty()
