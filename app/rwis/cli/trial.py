"""`rwis trial`: how good detection is on an agency's own network."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from rwis.cli.history import load_history, require_files
from rwis.cli.inputs import (
    DryRunOption,
    Inputs,
    MappingOption,
    PrefixOption,
    StationsOption,
    TimezoneOption,
    UnitsOption,
)
from rwis.cli.terminal import parse_time, progress_bars

commands = typer.Typer()


@commands.command()
def trial(
    readings: Annotated[
        list[Path] | None,
        typer.Argument(metavar="READINGS", help="Files of readings. With none, the database is read."),
    ] = None,
    stations: StationsOption = None,
    out: Annotated[
        Path, typer.Option(metavar="DIR", file_okay=False, help="The folder for the results.")
    ] = Path("rwis-trial"),
    train_until: Annotated[
        datetime | None,
        typer.Option(
            parser=parse_time,
            metavar="TIME",
            help="Seed faults after this. [default: eight weeks before the end, or halfway]",
        ),
    ] = None,
    since: Annotated[
        datetime | None,
        typer.Option(parser=parse_time, metavar="TIME", help="[default: a year before the last reading]"),
    ] = None,
    until: Annotated[
        datetime | None, typer.Option(parser=parse_time, metavar="TIME", help="Use the hours before this.")
    ] = None,
    rounds: Annotated[
        int, typer.Option(min=1, max=100, help="Replays with fresh faults. A small network needs several.")
    ] = 1,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="For the faults.")] = 1,
    mapping: MappingOption = None,
    timezone: TimezoneOption = None,
    prefix: PrefixOption = None,
    units: UnitsOption = None,
    dry_run: DryRunOption = False,
) -> None:
    """Measure detection on your own network, by seeding faults into a copy of its readings.

    Writes report.html and results.csv, and changes nothing that is stored. The detection settings, units
    and time zone of rwis.toml apply.
    """
    inputs = Inputs(readings or [], stations, mapping, timezone, prefix, units)
    require_files(inputs, dry_run)
    if dry_run:
        return inputs.describe()

    from rwis.evaluation.results import print_table, write_results
    from rwis.evaluation.trial.pages import by_variable, summary, write_trial_report
    from rwis.evaluation.trial.running import run_trial
    from rwis.settings import load_settings
    from rwis.weather.grid import first_hour_from

    settings = load_settings()
    with progress_bars() as progress:
        network = load_history(inputs, settings, since, until, progress)
        out.mkdir(parents=True, exist_ok=True)
        cut = None if train_until is None else first_hour_from(train_until)
        result = run_trial(*network, settings.detection, cut, seed, rounds, progress)
    write_results(out / "results.csv", result.faults)
    write_trial_report(out / "report.html", result, settings.units, settings.zone)
    print_table(by_variable(result))
    typer.echo(f"{summary(result)}\nResults are in {out}")
    return None
