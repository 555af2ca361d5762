"""Offers any readings and stations on loopback, in the Iowa Environmental Mesonet's formats.

Stations of kind `awos` form the network `<state>_ASOS`, the others `<state>_RWIS`.
"""

import json

import pandas as pd
from rwis.weather.stations import station_table

from tests.sources.loopback import Loopback, serving

KNOT, MILE = 1852 / 3600, 1609.344
CONDITIONS = {"damp": "Trace Moisture", "chemically_wet": "Chemically Wet"}
WEATHER = {"rain": "-RA", "snow": "-SN", "mixed": "-RASN", "frozen": "-PL", "unidentified": "UP"}


def iem_server(readings, stations, state="MN"):
    """A context manager that gives an `Iem`, whose `readings` and `stations` may be replaced."""
    return serving(Iem(readings, stations, state))


class Iem(Loopback):
    def __init__(self, readings, stations, state):
        super().__init__()
        self.readings, self.stations, self.state = readings, stations, state

    def answer(self, request):
        if request.path.startswith("/geojson/network/"):
            return self.station_list(request.path.rpartition("/")[2].removesuffix(".geojson"))
        scripts = {"/cgi-bin/request/rwis.py": self.rwis, "/cgi-bin/request/asos.py": self.asos}
        if request.path not in scripts:
            return 404, "Not Found"
        start, end = (pd.Timestamp(request.query.get(name)) for name in ("sts", "ets"))
        if pd.isna(start) or pd.isna(end) or start.tz is None or end.tz is None:
            return 422, "sts and ets are required, with an offset"
        members = self.members(request.query.get("network"))
        rows = self.readings[self.readings.time.between(start, end, inclusive="left")]
        rows = rows.merge(members[["station", "elevation"]]).sort_values("time", kind="stable")
        return scripts[request.path](rows, request.query)

    def members(self, network):
        table = station_table(self.stations)
        return table[table.kind == {f"{self.state}_RWIS": "rwis", f"{self.state}_ASOS": "awos"}.get(network)]

    def station_list(self, network):
        features = [
            {
                "type": "Feature",
                "id": row["station"],
                "geometry": {"type": "Point", "coordinates": [round(row["lon"], 4), round(row["lat"], 4)]},
                "properties": {
                    "sid": row["station"],
                    "sname": row["name"],
                    "elevation": row["elevation"],
                    "network": network,
                    "online": True,
                    "archive_end": None,
                    "attributes": {"": ""},
                },
            }
            for row in json.loads(self.members(network).dropna(subset="lat").to_json(orient="records"))
        ]
        return json.dumps({"type": "FeatureCollection", "features": features, "count": len(features)})

    def rwis(self, rows, query):
        if query.get("stations") != "_ALL":
            return 422, "Missing GET parameter stations="
        if rows.empty:
            return "Sorry, no results found for query!"
        table = shared_columns(rows, "obtime", "%Y-%m-%d %H:%M:%S")
        for number, suffix in enumerate(["", "_2", "_3", "_4"]):
            table[f"tfs{number}"] = fahrenheit(column(rows, "road_temp" + suffix))
            states = column(rows, "surface_state" + suffix)
            table[f"tfs{number}_text"] = states.map(lambda s: CONDITIONS.get(s, s.title()), "ignore")
        table["subf"], table["pcpn"] = fahrenheit(column(rows, "subsurface_temp")), None
        return table.to_csv(index=False, float_format="%.5f")

    def asos(self, rows, query):
        table = shared_columns(rows, "valid", "%Y-%m-%d %H:%M")
        if query.get("elev") == "yes":
            table.insert(2, "elevation", rows.elevation)
        table["alti"] = column(rows, "pressure") / (1 - rows.elevation / 44331) ** 5.2559 / 33.8639
        table["p01i"] = column(rows, "precip_rate") / 25.4
        table["wxcodes"] = column(rows, "precip_type").map(WEATHER)
        remarks = column(rows, "precip_type").isna().map({True: " PWINO", False: ""}).astype("str")
        table["metar"] = rows.station + rows.time.dt.strftime(" %d%H%MZ AUTO RMK AO2").astype("str") + remarks
        return table.to_csv(index=False, float_format="%.2f", na_rep="M")


def shared_columns(rows, time_name, time_format):
    return pd.DataFrame(
        {
            "station": rows.station,
            time_name: rows.time.dt.strftime(time_format),
            "tmpf": fahrenheit(column(rows, "air_temp")),
            "dwpf": fahrenheit(column(rows, "dew_point")),
            "relh": column(rows, "humidity"),
            "drct": column(rows, "wind_dir"),
            "sknt": column(rows, "wind_speed") / KNOT,
            "gust": column(rows, "wind_gust") / KNOT,
            "vsby": column(rows, "visibility") / MILE,
        }
    )


def column(rows, name):
    return rows[name] if name in rows else pd.Series(index=rows.index, dtype=float)


def fahrenheit(celsius):
    return celsius * 1.8 + 32
