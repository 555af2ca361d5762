"""`rwis evaluate`: compare the predictors on a network's own readings."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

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

if TYPE_CHECKING:
    from rwis.evaluation.bench.running import Outcome

commands = typer.Typer()


@commands.command()
def evaluate(
    readings: Annotated[
        list[Path] | None,
        typer.Argument(metavar="READINGS", help="Files of readings. With none, the database is read."),
    ] = None,
    stations: StationsOption = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the results and the report go.")] = Path(
        "evaluation"
    ),
    sensor: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="Such as MN065.air_temp, in place of a sample. Repeatable."),
    ] = None,
    variable: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Repeatable. [default: air_temp, visibility, precip_type]"),
    ] = None,
    sample: Annotated[int, typer.Option(min=1, help="Sensors drawn for each variable.")] = 6,
    model: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Such as m5p, j48 or hmm. Repeatable. [default: all]"),
    ] = None,
    split: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="time, shuffled or monte-carlo. Repeatable. [default: time]"),
    ] = None,
    folds: Annotated[
        int | None, typer.Option(min=2, max=100, help="[default: 5 time-ordered, 10 shuffled]")
    ] = None,
    repeats: Annotated[int, typer.Option(min=1, max=100, help="Of the shuffled folds.")] = 1,
    draws: Annotated[int, typer.Option(min=1, max=1000, help="Monte Carlo splits.")] = 150,
    against_rest: Annotated[
        bool,
        typer.Option("--against-rest", help="Also refit each classifier to tell each class from the rest."),
    ] = False,
    own_lags: Annotated[bool, typer.Option(help="Let models see the sensor's own last hours.")] = True,
    since: Annotated[
        datetime | None,
        typer.Option(parser=parse_time, metavar="TIME", help="[default: a year before the last reading]"),
    ] = None,
    until: Annotated[
        datetime | None, typer.Option(parser=parse_time, metavar="TIME", help="Use the hours before this.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="For the sample, splits and models.")] = 0,
    jobs: Annotated[
        int | None, typer.Option(min=1, max=256, help="Processes. [default: one per core]")
    ] = None,
    mapping: MappingOption = None,
    timezone: TimezoneOption = None,
    prefix: PrefixOption = None,
    units: UnitsOption = None,
    dry_run: DryRunOption = False,
) -> None:
    """Compare the predictors with trivial baselines on your readings.

    Lags, extra inputs and site sets come from [detection.predictors] in rwis.toml, if there is one.
    """
    from rwis.evaluation.bench.plan import Plan
    from rwis.settings import load_settings

    inputs = Inputs(readings or [], stations, mapping, timezone, prefix, units)
    require_files(inputs, dry_run)
    if dry_run:
        return inputs.describe()
    settings = load_settings()
    plan = Plan(
        sensors=tuple(sensor or ()),
        variables=tuple(variable or ()),
        sample=sample,
        models=tuple(model or ()),
        schemes=tuple(dict.fromkeys(split or ["time"])),
        folds=folds,
        repeats=repeats,
        draws=draws,
        against_rest=against_rest,
        own_lags=own_lags,
        seed=seed,
        predictors=settings.detection.predictors,
    )
    from rwis.evaluation.bench.cases import choose_cases
    from rwis.evaluation.bench.running import run_bench

    with progress_bars() as progress:
        network = load_history(inputs, settings, since, until, progress)
        cases, notes = choose_cases(*network, plan)
        for note in notes:
            typer.echo(note, err=True)
        out.mkdir(parents=True, exist_ok=True)
        outcome = run_bench(cases, plan, jobs or -1, progress)
    return _publish(outcome, notes, out)


def _publish(outcome: "Outcome", notes: list[str], out: Path) -> None:
    from rwis.evaluation.bench import tables
    from rwis.evaluation.bench.pages import write_bench_report
    from rwis.evaluation.results import print_table, write_results

    write_results(out / "results.csv", tables.results(outcome))
    write_results(out / "sensors.csv", tables.by_sensor(outcome))
    write_results(out / "timings.csv", tables.timings(outcome))
    for key, attempts in tables.grouped(outcome.attempts, "variable", "task").items():
        print_table(tables.scoreboard(attempts), tables.task_title(*key))
    write_bench_report(out / "report.html", outcome, notes)
    typer.echo(f"Wrote report.html, results.csv, sensors.csv and timings.csv to {out}")
