"""The options and reports that `import`, `check` and `evaluate` share for reading files."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rwis.errors import InputError
from rwis.progress import Progress, quiet

if TYPE_CHECKING:
    import pandas as pd

    from rwis.sources.batch import Batch, Skipped

ReadingsArgument = Annotated[
    list[Path],
    typer.Argument(
        metavar="READINGS...",
        help="CSV or TSV (also gzipped), Parquet, Excel, Campbell TOA5 or IEM downloads; or folders of them.",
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

    def station_table(self) -> "pd.DataFrame | None":
        from rwis.sources.files import read_stations

        return read_stations(self.stations, self.mapping, self.prefix) if self.stations else None

    def batches(self, progress: Progress = quiet) -> "Iterator[Batch]":
        """Every file in turn, in bounded memory. A file can still be refused after its first batches."""
        from rwis.sources.batch import Skipped
        from rwis.sources.files import read_readings

        for number, path in enumerate(self.readings):
            skipped = Skipped()
            for batch in read_readings(path, self.mapping, self.timezone, self.prefix):
                skipped.extend(batch.skipped)
                yield batch
                progress("Reading", (number + batch.done) / len(self.readings))
            _report(path, skipped, _SHOWN)

    def load(self, progress: Progress = quiet) -> "tuple[pd.DataFrame, pd.DataFrame]":
        """One readings table, and a stations table with a row for each of its stations."""
        import pandas as pd

        from rwis.sources.batch import join_stations

        listed = self.station_table()
        batches = list(self.batches(progress))
        readings = pd.concat([batch.readings for batch in batches], ignore_index=True)
        if readings.empty:
            raise InputError("there are no readings in " + ", ".join(map(str, self.readings)))
        tables = [batch.stations for batch in batches]
        return readings, join_stations([*tables, listed], readings["station"].unique())

    def describe(self) -> None:
        """The printout of --dry-run."""
        for batch in self.batches():
            typer.echo(batch.readings.head())


def _report(path: Path, skipped: "Skipped", shown: int) -> None:
    if skipped:
        typer.echo(f"{path}: {skipped}", err=True)
        for problem in skipped.first(shown):
            typer.echo(f"  {problem}", err=True)
