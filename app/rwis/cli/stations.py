"""`rwis station`: add, move, rename, retire and restore stations."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from rwis.cli import inputs
from rwis.cli.connection import ACTOR, acting, transaction

commands = typer.Typer(help="Add, move, rename, retire and restore stations.", no_args_is_help=True)

Station = Annotated[str, typer.Argument(metavar="ID")]
Elevation = Annotated[float | None, typer.Option(min=-500, max=9000, help="Metres above sea level.")]


class Kind(StrEnum):
    rwis = "rwis"
    awos = "awos"


@commands.command()
def add(
    station: Station,
    name: str | None = None,
    lat: Annotated[float | None, typer.Option(min=-90, max=90, help="Degrees north.")] = None,
    lon: Annotated[float | None, typer.Option(min=-180, max=180, help="Degrees east.")] = None,
    elevation: Elevation = None,
    kind: Annotated[Kind | None, typer.Option(help="rwis is monitored; awos is a reference.")] = None,
    district: str | None = None,
    route: str | None = None,
    milepost: float | None = None,
) -> None:
    """Add a station, or set these facts of a known one."""
    import pandas as pd

    from rwis.store.stations import correct_station, save_stations

    if not station.strip():
        raise typer.BadParameter("the id is empty")
    if (lat is None) != (lon is None):
        raise typer.BadParameter("give both --lat and --lon")
    facts = {"station": station.strip(), "name": name, "kind": kind and kind.value, "district": district}
    place = {"lat": lat, "lon": lon, "elevation": elevation, "route": route, "milepost": milepost}
    with transaction() as connection:
        save_stations(connection, pd.DataFrame([facts | place]), by_hand=True)
        given = {key: value for key, value in (facts | place).items() if value is not None}
        correct_station(connection, str(given.pop("station")), given, "file")
    typer.echo(f"Saved {station}.")


@commands.command("import")
def import_file(
    file: Path,
    mapping: inputs.MappingOption = None,
    prefix: inputs.PrefixOption = None,
    units: inputs.UnitsOption = None,
) -> None:
    """Add the stations of a file, and update the known ones."""
    from rwis.jobs.imports import import_stations

    table = inputs.Inputs([], file, mapping, None, prefix, units).station_table()
    assert table is not None
    with transaction() as connection:
        import_stations(connection, table, by_hand=True)
    typer.echo(f"Saved {len(table):,} station(s).")


@commands.command()
def move(
    station: Station,
    lat: Annotated[float, typer.Option(help="Degrees north.")],
    lon: Annotated[float, typer.Option(help="Degrees east.")],
    elevation: Elevation = None,
) -> None:
    """Give a station a new position, which its feed will not overwrite.

    After a move of more than 2 km its open alerts clear and its baselines start afresh, as the next
    hour is scored.
    """
    from rwis.store.stations import move_station

    with transaction() as connection:
        move_station(connection, station, lat, lon, elevation, ACTOR)
    typer.echo(f"Moved {station}.")


@commands.command()
def retire(station: Station) -> None:
    """Stop scoring a station and reporting it as silent.

    Its open alerts are resolved, and its history stays.
    """
    from rwis.services.station_changes import retire_station

    with acting() as context:
        retire_station(context, station)
    typer.echo(f"Retired {station}.")


@commands.command()
def restore(station: Station) -> None:
    """Monitor a retired station again."""
    from rwis.store.stations import restore_station

    with transaction() as connection:
        restore_station(connection, station)
    typer.echo(f"Restored {station}.")


@commands.command()
def rename(
    station: Station,
    new: Annotated[str, typer.Argument(metavar="NEW_ID")],
    merge: Annotated[
        bool, typer.Option("--merge", help="Take over the readings already stored under the new id.")
    ] = False,
) -> None:
    """Give a station the id that its vendor now uses. Its history goes with it."""
    from pydantic import ValidationError

    from rwis.services.register.renaming import NewId, rename_station

    try:
        wanted = NewId(id=new.strip(), merge=merge)
    except ValidationError:
        raise typer.BadParameter("an id is one line of 1 to 80 characters") from None
    with acting() as context:
        rename_station(context, station, wanted)
    typer.echo(f"Renamed {station} to {wanted.id}.")
