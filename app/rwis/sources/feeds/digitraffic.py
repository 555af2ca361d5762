"""Fintraffic's Digitraffic: Finland's road weather stations. The data are under CC BY 4.0."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any, ClassVar

import pandas as pd

from rwis.errors import RwisError
from rwis.sources.batch import Batch, no_readings
from rwis.sources.feeds.feed import Feed
from rwis.sources.feeds.http import Provider, from_json, stamp
from rwis.sources.feeds.settings import DigitrafficSettings
from rwis.sources.files.table import Record, record_table
from rwis.weather.variables import ERROR_SUFFIX

# By sensor id, since the names have changed over the years.
_SENSORS = {
    1: "air_temp", 3: "road_temp", 5: "road_temp_2", 7: "subsurface_temp", 8: "subsurface_temp_2",
    9: "dew_point", 10: "freeze_point", 11: "freeze_point_2", 16: "wind_speed", 17: "wind_gust",
    18: "wind_dir", 19: "pressure", 21: "humidity", 22: "precip_type", 23: "precip_rate", 25: "precip_type",
    26: "visibility", 27: "surface_state", 28: "surface_state_2", 58: "visibility",
    101: "road_temp_3", 103: "subsurface_temp_3", 104: "freeze_point_3", 105: "surface_state_3",
    111: "road_temp_4", 113: "subsurface_temp_4", 114: "freeze_point_4", 115: "surface_state_4",
    # The remote sensors, on the mast.
    172: "road_temp_5", 174: "surface_state_5", 176: "grip", 184: "surface_state_6", 186: "grip_2",
}  # fmt: skip
_ROAD = ["sensor fault", "dry", "moist", "wet", "wet and salted", "frost", "snow", "ice", "chemically wet",
         "slush"]  # fmt: skip
_FORMS = ["none", "unidentified", "drizzle", "rain", "snow", "mixed", "mixed", "hail", "ice crystals",
          "snow grains", "graupel", "freezing drizzle", "freezing rain"]  # fmt: skip
_CODES = {
    # Sensor 22 tells how much falls, and of the kind only whether it may be snow or sleet.
    22: dict(enumerate(["none", *["unidentified"] * 6])),
    25: dict(enumerate(_FORMS, 7)),
} | {sensor: dict(enumerate(_ROAD)) for sensor, name in _SENSORS.items() if name.startswith("surface_state")}
_VISIBILITY_KM = 26
_PATH = "/api/weather/v2/stations"
_NO_VALUES = b'{"sensorValues": []}'
_COLUMNS = ("station", "time", "air_temp")
_KEPT = timedelta(hours=24)
_STATIONS_PER_BATCH = 50
_FAILURES_IN_A_ROW = 3


class DigitrafficFeed(Feed[DigitrafficSettings]):
    overlap = timedelta(hours=1)
    history = _KEPT
    headers: ClassVar = {"Digitraffic-User": "rwis-monitor"}

    def stations(self) -> pd.DataFrame:
        def read(reply: Any) -> pd.DataFrame:
            features = [
                feature
                for feature in reply["features"]
                if feature["properties"].get("collectionStatus") != "REMOVED_PERMANENTLY"
                and (not self.settings.stations or feature["id"] in self.settings.stations)
            ]
            return self.stations_of(features, lambda properties: {"name": properties.get("name")})

        with Provider(self) as service:
            return service.fetch(self.settings.url + _PATH, from_json(read))

    def readings(self, since: datetime, until: datetime) -> Iterator[Batch]:
        """History comes one station at a time, so only the last batch moves the watermark."""
        since = max(since, datetime.now(UTC) - _KEPT + timedelta(minutes=1))
        query = {"from": stamp(since), "to": stamp(until)}
        ids = [station.rpartition(":")[2] for station in self.stations()["station"]] if since < until else []
        failure: RwisError | None = None
        records: list[Record] = []
        failures = 0
        with Provider(self) as service:
            for count, station in enumerate(ids, 1):
                url = f"{self.settings.url}{_PATH}/{int(station)}/data/history"
                try:
                    records += service.fetch(url, from_json(station_records), query, _NO_VALUES)
                    failures = 0
                except RwisError as error:
                    failure, failures = type(error)(f"station {station}: {error}"), failures + 1
                if count % _STATIONS_PER_BATCH == 0 or count == len(ids) or failures == _FAILURES_IN_A_ROW:
                    yield from self.batches_of(record_table("JSON", records, _COLUMNS, fixed_units=True))
                    records = []
                if failures == _FAILURES_IN_A_ROW:
                    break
        if failure:
            raise failure
        yield Batch(no_readings(), until=until)


def station_records(reply: Any) -> list[Record]:
    """One record per time, from a station's history or latest values.

    Of two sensors for one column, the higher id is the finer one and counts.
    """
    records: defaultdict[tuple[int, str], Record] = defaultdict(dict)
    values = reply["sensorValues"]
    for entry in sorted(values, key=lambda entry: entry["id"]):
        sensor, value = entry["id"], entry.get("value")
        if sensor in _SENSORS and value is not None:
            record = records[entry["stationId"], entry["measuredTime"]]
            value = round(value * 1000, 4) if sensor == _VISIBILITY_KM else value
            record[_SENSORS[sensor]] = _CODES.get(sensor, {}).get(value, value)
            # Road condition 0 keeps its own words, by which a sensor that was never fitted is known.
            if entry.get("reliability") == "FAULTY" and record[_SENSORS[sensor]] != _ROAD[0]:
                record[_SENSORS[sensor] + ERROR_SUFFIX] = "marked faulty by Fintraffic"
    return [
        {"station": station, "time": time} | record for (station, time), record in sorted(records.items())
    ]
