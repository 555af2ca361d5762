"""The commands that run the service's jobs by hand, and those that look after stations and models."""

from datetime import datetime
from typing import Annotated

import typer

from rwis.cli import inputs, stations, versions
from rwis.cli.terminal import parse_time, progress_bars
from rwis.errors import InputError, RwisError

commands = typer.Typer()
commands.add_typer(stations.commands, name="station")
commands.add_typer(versions.commands, name="model")


def _time_option(text: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(parser=parse_time, metavar="TIME", help=text)
    return option


@commands.command("import")
def import_files(
    readings: inputs.ReadingsArgument,
    stations: inputs.StationsOption = None,
    mapping: inputs.MappingOption = None,
    timezone: inputs.TimezoneOption = None,
    prefix: inputs.PrefixOption = None,
    units: inputs.UnitsOption = None,
    dry_run: inputs.DryRunOption = False,
) -> None:
    """Store readings from files.

    Importing a file again changes nothing. If a file is refused, nothing is stored.
    """
    given = inputs.Inputs(readings, stations, mapping, timezone, prefix, units)
    if dry_run:
        given.describe()
        return
    from rwis.jobs.imports import import_batches
    from rwis.settings import load_settings

    with load_settings().database() as database, progress_bars() as progress:
        saved = import_batches(database, given.batches(progress), given.station_table())
    typer.echo(f"Imported {saved}.")


@commands.command()
def pull(since: Annotated[datetime | None, _time_option("Read back to this time.")] = None) -> None:
    """Fetch readings from the configured feeds.

    Each feed is read from where it left off; a new one, far enough back to train on.
    """
    from rwis.jobs.pull import pull_feeds
    from rwis.settings import load_settings

    settings = load_settings()
    if not settings.all_feeds:
        raise InputError('No feed is configured. Put state = "MN" or a [[feeds]] table in rwis.toml.')
    with settings.database() as database, progress_bars() as progress:
        results = pull_feeds(database, settings, since=since, progress=progress)
    for result in results:
        typer.echo(f"{result.feed}: {result.saved}.")
        if result.warning:
            typer.echo(f"{result.feed}: {result.warning}", err=True)
    if failures := [f"{result.feed} failed: {result.error}" for result in results if result.error]:
        raise RwisError("\n".join(failures))


@commands.command()
def train(
    until: Annotated[datetime | None, _time_option("Use only the hours before this time.")] = None,
    station: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Refit only this station. May be repeated.")
    ] = None,
) -> None:
    """Train a model version on the stored readings.

    It goes live unless it does worse than the live version on recent hours.
    """
    from rwis.jobs.train import train_now
    from rwis.settings import load_settings

    settings = load_settings()
    with settings.database() as database, progress_bars() as progress:
        run = train_now(database, settings, until, progress, station)
    if run.state == "failed":
        raise RwisError(run.message)
    typer.echo(run.message)


@commands.command()
def score(
    until: Annotated[datetime | None, _time_option("Score only the hours before this time.")] = None,
    again: Annotated[
        bool, typer.Option("--again", help="Score all hours anew; alerts keep their ids.")
    ] = False,
) -> None:
    """Score every stored hour that has no verdict yet.

    Hours whose readings came late are scored again, and scheduled retraining happens on the way.
    """
    from rwis.jobs.flag_history import flag_history
    from rwis.jobs.score import score_due
    from rwis.settings import load_settings
    from rwis.store.alerts import open_alerts
    from rwis.store.register import find_checks
    from rwis.store.scoring import stray_notices
    from rwis.store.selection import Selection
    from rwis.store.untallied import piled_up
    from rwis.weather.grid import time_of

    settings = load_settings()
    with settings.database() as database:
        with progress_bars() as progress:
            hours = score_due(database, settings, until, progress, again=again)
            flag_history(database, progress)
            with database.read() as connection:
                worth_tallying = piled_up(connection)
                pending = find_checks(connection, Selection({"result": ["pending"]}), limit=1)
            if worth_tallying:
                from rwis.jobs.tally import tally

                tally(database, settings, progress)
        if pending:
            from rwis.services.context import Service
            from rwis.services.register.field_checks import settle_checks

            settle_checks(Service(settings, database))
        with database.read() as connection:
            count, strays = len(open_alerts(connection)), stray_notices(connection)
    for notice in strays:
        typer.echo(notice, err=True)
    if hours:
        first, last = (f"{time_of(hour):%Y-%m-%d %H:%M}" for hour in (hours[0], hours[-1]))
        typer.echo(f"Scored {first} to {last} UTC. Open alerts: {count:,}.")
    else:
        typer.echo("There is no new hour to score.")


@commands.command()
def worker() -> None:
    """Run the scheduled jobs without the API.

    Several workers may share a database: each job runs in one of them, and the others stand by.
    """
    import signal

    from rwis.jobs.logs import configure_logs
    from rwis.jobs.worker import Worker
    from rwis.settings import load_settings

    settings = load_settings()
    configure_logs(settings)
    running = Worker(settings)
    running.database.upgrade()
    running.stop_on(signal.SIGINT, signal.SIGTERM)
    running.run()


@commands.command("notify-test")
def notify_test(channel: Annotated[str, typer.Argument(help="Its name in rwis.toml.")]) -> None:
    """Send a test message to a notification channel."""
    from rwis.jobs.notify import send_test
    from rwis.settings import load_settings

    if error := send_test(load_settings(), channel):
        raise RwisError(f"{channel}: {error}")
    typer.echo(f"Sent to {channel}.")
