"""The options and reports that `import`, `check` and `evaluate` share for reading files."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast, get_args

import typer

from rwis.errors import InputError
from rwis.progress import Progress, quiet

if TYPE_CHECKING:
    import pandas as pd

    from rwis.sources.batch import Batch, Skipped, Spellings, Understood
    from rwis.sources.columns.units import Quantity
    from rwis.sources.mapping import Mapping

ReadingsArgument = Annotated[
    list[Path],
    typer.Argument(
        metavar="READINGS...",
        help="CSV or TSV (also gzipped), Parquet, Excel, Campbell TOA5 or DATEX II; or folders of them.",
    ),
]
StationsOption = Annotated[
    Path | None,
    typer.Option("--stations", metavar="FILE", help="Stations: station,name,lat,lon,elevation,kind,..."),
]
MappingOption = Annotated[
    Path | None,
    typer.Option("--mapping", metavar="FILE", help="A TOML file that explains columns, units and codes."),
]
TimezoneOption = Annotated[
    str | None,
    typer.Option(
        "--timezone", metavar="ZONE", help="For times with no offset: UTC, America/Chicago, -06:00."
    ),
]
PrefixOption = Annotated[
    str | None,
    typer.Option("--prefix", metavar="TEXT", help="Put before each station id: MN_ASOS gives MN_ASOS:MSP."),
]
UnitsOption = Annotated[
    str | None,
    typer.Option("--units", metavar="LIST", help="For columns that state no unit: temperature=F,wind=kt."),
]
DryRunOption = Annotated[
    bool, typer.Option("--dry-run", help="Show how the files are understood, and do nothing else.")
]

_SHOWN = 10


@dataclass(frozen=True)
class Inputs:
    """The files that a command was given. What is left out of them is reported on standard error."""

    readings: Sequence[Path]
    stations: Path | None = None
    mapping: Path | None = None
    timezone: str | None = None
    prefix: str | None = None
    units: str | None = None

    @cached_property
    def _mapping(self) -> "Mapping":
        from rwis.sources.mapping import load_mapping

        return load_mapping(self.mapping, self.timezone, self.prefix, _units(self.units))

    @cached_property
    def _spellings(self) -> "Spellings":
        from rwis.sources.batch import Spellings

        return Spellings()

    def station_table(self) -> "pd.DataFrame | None":
        """Null where the file is silent, `kind` included, so that it overwrites nothing known."""
        from rwis.sources.read import read_station_file

        if self.stations is None:
            return None
        batch = self._spellings.apply(read_station_file(self.stations, self._mapping))
        _warn(self.stations, batch.understood, batch.skipped, set())
        return batch.stations

    def batches(self, progress: Progress = quiet) -> "Iterator[Batch]":
        """Every file in turn, in bounded memory. A file can still be refused after its first batches."""
        from rwis.sources.batch import Skipped
        from rwis.sources.read import read_readings

        paths, said, rows = self._paths(), set[str](), 0
        for number, path in enumerate(paths):
            skipped = Skipped()
            for batch in read_readings(path, self._mapping):
                skipped.extend(batch.skipped)
                rows += len(batch.readings)
                yield self._spellings.apply(batch)
                progress("Reading", (number + batch.done) / len(paths))
            _warn(path, batch.understood, skipped, said)
        if not rows:
            raise InputError("there are no readings in " + ", ".join(map(str, self.readings)))

    def load(self, progress: Progress = quiet) -> "tuple[pd.DataFrame, pd.DataFrame]":
        """One readings table, and a stations table with a row for each of its stations."""
        import pandas as pd

        parts: list[pd.DataFrame] = []
        stations = self.read_into(parts.append, progress)
        return pd.concat(parts, ignore_index=True), stations

    def read_into(self, keep: "Callable[[pd.DataFrame], None]", progress: Progress = quiet) -> "pd.DataFrame":
        """Gives `keep` the readings, some at a time. Returns the stations table of `load`."""
        from rwis.sources import limits
        from rwis.sources.batch import join_stations

        listed, tables, rows = self.station_table(), [], 0
        met: dict[str, None] = {}
        for batch in self.batches(progress):
            rows += len(batch.readings)
            limits.within(rows, limits.LOADED_ROWS, "rows at once", "use fewer files, or `rwis import`")
            keep(batch.readings)
            tables.append(batch.stations)
            met |= dict.fromkeys(batch.readings["station"].unique())
        ids = list(met)
        if listed is not None and not listed["station"].isin(ids).any():
            typer.echo(
                f"{self.stations} lists none of the readings' stations: it has ids like "
                f"{listed['station'].iloc[0]!r}, and they have ids like {ids[0]!r}",
                err=True,
            )
        return join_stations([*tables, listed], ids)

    def describe(self) -> None:
        """The printout of --dry-run."""
        from rwis.sources.preview import preview_readings, preview_stations
        from rwis.sources.read import read_readings, read_station_file

        if self.stations:
            typer.echo(preview_stations(self.stations, read_station_file(self.stations, self._mapping)))
        for path in self._paths():
            typer.echo(preview_readings(path, read_readings(path, self._mapping)))

    def _paths(self) -> list[Path]:
        from rwis.sources.read import files_in

        others = [self.stations, self.mapping]
        return [
            file
            for path in self.readings
            for file in (files_in(path, but=others) if path.is_dir() else [path])
        ]


def _units(option: str | None) -> "dict[Quantity, str]":
    from rwis.sources.columns.units import Quantity

    units = {}
    for part in option.split(",") if option else ():
        quantity, _, unit = (text.strip() for text in part.partition("="))
        if quantity not in get_args(Quantity) or not unit:
            raise InputError(
                f"--units names each quantity's unit, as in temperature=F,wind=kt, and {part!r} does not. "
                f"The quantities are {', '.join(get_args(Quantity))}."
            )
        units[cast(Quantity, quantity)] = unit
    return units


def _warn(path: Path, understood: "Understood", skipped: "Skipped", said: set[str]) -> None:
    """What holds for many files alike is said once."""
    for remark in understood.remarks():
        if remark not in said:
            said.add(remark)
            typer.echo(f"{path}: {remark}", err=True)
    if skipped:
        typer.echo(f"{path}: " + "\n  ".join(skipped.lines(_SHOWN)), err=True)
