"""`rwis check`: files in, incidents out, with no server and no database."""

from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from rwis.cli.inputs import (
    DryRunOption,
    Inputs,
    MappingOption,
    PrefixOption,
    ReadingsArgument,
    StationsOption,
    TimezoneOption,
    UnitsOption,
)
from rwis.cli.table_files import Format
from rwis.cli.terminal import parse_time, progress_bars

commands = typer.Typer()
_LISTED = 15


@commands.command()
def check(
    readings: ReadingsArgument,
    stations: StationsOption = None,
    train_until: Annotated[
        datetime | None,
        typer.Option(
            parser=parse_time,
            metavar="TIME",
            help="Train on the hours before this (UTC unless it has an offset), and check the rest. "
            "Without it every hour is checked, and training starts after the first week.",
        ),
    ] = None,
    out: Annotated[
        Path, typer.Option(metavar="DIR", file_okay=False, help="The folder for the results.")
    ] = Path("rwis-check"),
    form: Annotated[Format, typer.Option("--format", help="Of the scores and the flags.")] = "csv",
    mapping: MappingOption = None,
    timezone: TimezoneOption = None,
    prefix: PrefixOption = None,
    units: UnitsOption = None,
    dry_run: DryRunOption = False,
) -> None:
    """Find the broken sensors in files, with no server or database.

    Replays the readings as the service would have lived them, and writes report.html, incidents.csv,
    alerts.csv, scores.csv and flags.csv. The detection settings, units and time zone of rwis.toml apply.
    """
    inputs = Inputs(readings, stations, mapping, timezone, prefix, units)
    if dry_run:
        return inputs.describe()

    from rwis.cli.check_files import write_alerts, write_incidents, write_scores
    from rwis.cli.check_flags import write_flags
    from rwis.cli.check_readings import flag_and_grid
    from rwis.cli.check_spools import FlagSpool, ReadingSpool, VerdictSpool
    from rwis.detection.alerts import briefing
    from rwis.detection.alerts.ledger import by_harm, ledger
    from rwis.detection.coverage import gaps
    from rwis.detection.replay import replay_into
    from rwis.settings import load_settings
    from rwis.weather.grid import first_hour_from
    from rwis.web.check_report import write_check_report

    settings = load_settings()
    until = None if train_until is None else first_hour_from(train_until)
    out.mkdir(parents=True, exist_ok=True)
    # Beside the results, since the system's temporary folder may itself be memory.
    with progress_bars() as progress, TemporaryDirectory(prefix="unfinished-", dir=out) as temporary:
        read, verdicts = ReadingSpool(Path(temporary)), VerdictSpool(Path(temporary))
        sites = inputs.read_into(read.add, progress)
        flags = FlagSpool(Path(temporary), read.stations)
        grid = flag_and_grid(read, sites, flags, progress)
        result = replay_into(verdicts.add, grid, sites, settings.detection, until, progress)
        del grid
        entries = ledger(result.alerts, verdicts, sites)
        unchecked = gaps(result, verdicts, sites)
        write_incidents(out / "incidents.csv", entries, settings.units, settings.zone)
        write_alerts(out / "alerts.csv", entries, settings.units, settings.zone)
        write_scores(out, form, verdicts, progress)
        write_flags(out, form, flags, verdicts, result, progress)
        findings = verdicts, entries, unchecked, result.state.all_neighbours()
        write_check_report(out / "report.html", *findings, sites, settings.units, settings.zone)

    faulty = [one.latest for one in by_harm(entries) if one.latest.queue not in (None, "look")]
    typer.echo(
        f"Checked {len(verdicts.sensors):,} sensors over {len(verdicts.hours):,} hours: "
        f"{len(entries):,} incidents, of which {len(faulty):,} are confirmed and still open."
    )
    for spell in faulty[:_LISTED]:
        reason = briefing.reason(spell, settings.units, settings.zone)
        typer.echo(f"  {spell.subject.station or 'Outage'}: {reason}")
    if len(faulty) > _LISTED:
        typer.echo(f"  and {len(faulty) - _LISTED:,} more")
    for gap in unchecked:
        typer.echo(f"{gap.checks}. {gap.why}")
    typer.echo(f"Results are in {out}")
    return None
