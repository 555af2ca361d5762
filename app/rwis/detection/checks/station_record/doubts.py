"""Which records the readings contradict. Training finds them, and all else uses the place that fits."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rwis.detection.checks.station_record.height import implied_heights
from rwis.detection.checks.station_record.position import SAMPLES_PER_DAY, misplaced
from rwis.weather.grid import Grid, possible
from rwis.weather.neighbours import nearest_stations, points_km, same_place
from rwis.weather.sensors import Floats, sensor_id, split_id, take_rows

PLACE = ["lat", "lon", "elevation"]
_MOST_DAYS = 56
_NEIGHBOURS = 8


@dataclass(frozen=True)
class Doubt:
    sensor: str
    """Any of the station's, since stored models follow a renamed station by its sensors' ids."""
    cause: str
    """`wrong_place` or `wrong_height`."""
    recorded: list[float]
    fitting: list[float]
    """Latitude, longitude and elevation."""
    detail: str
    since: int
    """The first hour of the readings that showed it."""

    @property
    def station(self) -> str:
        return split_id(self.sensor)[0]


def doubt_records(grid: Grid, stations: pd.DataFrame, earlier: Sequence[Doubt] = ()) -> list[Doubt]:
    """From the grid's last eight weeks. An `earlier` doubt stands as it is until the readings lift it."""
    table = stations[stations["station"].isin(grid.sensors.stations)].dropna(subset=["lat", "lon"])
    names, place = table["station"].tolist(), table[PLACE].to_numpy(np.float64, na_value=np.nan)
    days = min(grid.hours // 24, _MOST_DAYS)
    if not names or not days:
        return standing(earlier, stations)
    since, before = grid.stop - 24 * days, {doubt.station: doubt for doubt in standing(earlier, stations)}
    # Counted in hours of the day, so that a network that reports every three or six hours is met.
    columns = np.flatnonzero(np.arange(grid.start, grid.stop) % (24 // SAMPLES_PER_DAY) == 0)
    samples = possible(grid.values[:, columns[-days * SAMPLES_PER_DAY :]], grid.sensors)

    def series(column: str) -> Floats:
        return take_rows(samples, grid.sensors.rows(sensor_id(name, column) for name in names))

    air, road, pressure, dew = map(series, ("air_temp", "road_temp", "pressure", "dew_point"))
    cause = np.array([before[name].cause if name in before else "" for name in names])
    elsewhere, placed = misplaced((air, road, pressure, dew), place, cause == "wrong_place")
    found, labels = {}, table["name"].fillna(table["station"]).tolist()
    for row, fellows in elsewhere.items():
        centre = np.median(place[fellows], axis=0)
        km = np.linalg.norm(np.diff(points_km(np.array([place[row], centre])), axis=0))
        first, second, third = (labels[other] for other in fellows)
        where = f"{first}, {second} and {third}, {km:.0f} km away around {centre[0]:.1f}, {centre[1]:.1f}"
        found[row] = "wrong_place", [*centre[:2].tolist(), float(place[row, 2])], where

    level = place * [1, 1, 0]
    level[list(elsewhere)] = np.nan
    nearest = nearest_stations(level, _NEIGHBOURS)
    heights, measured = implied_heights(air, road, pressure, place[:, 2], nearest, cause == "wrong_height")
    for row in np.flatnonzero(~np.isnan(heights)).tolist():
        which = f"about {round(heights[row], -1) + 0:.0f} m, not the recorded {place[row, 2]:.0f} m"
        found[row] = "wrong_height", [*place[row, :2].tolist(), float(heights[row])], which

    judged = set(np.array(names)[np.where(cause == "wrong_place", placed, measured)].tolist())
    doubts = {name: doubt for name, doubt in before.items() if name not in judged}
    for row, (name, fitting, detail) in found.items():
        new = Doubt(
            grid.sensors.ids[grid.sensors.stations.index(names[row])],
            name,
            place[row].tolist(),
            fitting,
            detail,
            since,
        )
        doubts[new.station] = before[new.station] if cause[row] == name else new
    return [doubts[name] for name in sorted(doubts)]


def standing(doubts: Sequence[Doubt], stations: pd.DataFrame) -> list[Doubt]:
    """Those whose record has not been corrected."""
    if not doubts:
        return []
    now = stations.set_index("station").reindex([doubt.station for doubt in doubts])[PLACE]
    unchanged = same_place(now.to_numpy(np.float64, na_value=np.nan), np.array([d.recorded for d in doubts]))
    return [doubt for doubt, same in zip(doubts, unchanged, strict=True) if same]


def as_they_fit(stations: pd.DataFrame, doubts: Sequence[Doubt]) -> pd.DataFrame:
    """The stations with each doubted record replaced, so that no instrument is blamed for it."""
    if not (doubts := standing(doubts, stations)):
        return stations
    table = stations.set_index("station")
    for doubt in doubts:
        table.loc[doubt.station, PLACE] = doubt.fitting
    return table.reset_index()
