"""Stand-ins for every provider, each offering the same air temperatures in its own format."""

import base64
import json
from datetime import datetime

import pandas as pd

from tests.sources.iem_server import Iem
from tests.sources.loopback import Loopback

STATIONS = pd.DataFrame({"station": ["1001", "1002", "1003"], "lat": [45.0, 44.0, 44.5], "lon": -93.0})
STATIONS = STATIONS.assign(name="Site " + STATIONS.station, elevation=300.0)
TOKEN = "s3cret-t0ken"
ISO = "%Y-%m-%dT%H:%M:%SZ"


class StandIn(Loopback):
    def __init__(self, readings):
        super().__init__()
        self.readings = readings

    def between(self, start, end):
        return self.readings[self.readings.time.between(start, end)]


class IemRwis(Iem):
    kind = "rwis"

    def __init__(self, readings):
        super().__init__(readings, STATIONS.assign(kind=self.kind), "MN")

    def settings(self):
        return {"type": "iem_rwis", "network": "MN_RWIS", "url": self.url}


class IemAsos(IemRwis):
    kind = "awos"

    def settings(self):
        return {"type": "iem_asos", "network": "MN_ASOS", "url": self.url, "prefix": ""}


class Metar(StandIn):
    def settings(self):
        return {"type": "metar", "stations": list(STATIONS.station), "url": self.url}

    def answer(self, request):
        end = pd.Timestamp(request.query["date"])
        rows = self.between(end - pd.Timedelta(hours=float(request.query["hours"])), end)
        reports = [
            {"icaoId": row.station, "obsTime": int(row.time.timestamp()), "temp": row.air_temp}
            for row in rows.itertuples()
        ]
        return json.dumps(reports[::-1]) if reports else (204, "")


class Digitraffic(StandIn):
    def settings(self):
        return {"type": "digitraffic", "url": self.url}

    def answer(self, request):
        parts = request.path.removeprefix("/api/weather/v2/stations").split("/")
        if parts == [""]:
            return json.dumps(
                {"features": [{"id": int(name), "properties": {}} for name in STATIONS.station]}
            )
        rows = self.between(pd.Timestamp(request.query["from"]), pd.Timestamp(request.query["to"]))
        values = [
            {
                "id": 1,
                "stationId": int(row.station),
                "measuredTime": f"{row.time:{ISO}}",
                "value": row.air_temp,
            }
            for row in rows[rows.station == parts[1]].itertuples()
        ]
        return json.dumps({"id": int(parts[1]), "sensorValues": values})


class Synoptic(StandIn):
    """As documented: it blanks impossible values unless told not to, and caps station-hours."""

    stations = STATIONS

    def settings(self):
        return {"type": "synoptic", "token": TOKEN, "state": "MN", "url": self.url}

    def answer(self, request):
        query = request.query
        if query["token"] != TOKEN:
            return self.summary(200, f"Authentication failure for {query['token']}")
        chosen = self.stations
        if "stid" in query:
            chosen = chosen[chosen.station.isin(query["stid"].split(","))]
        found = [
            {"STID": row.station, "NAME": row.name, "LATITUDE": str(row.lat), "LONGITUDE": str(row.lon),
             "ELEVATION": "1000", "MNET_ID": "1" if row.station == "1003" else "59"}
            for row in chosen.itertuples()
        ]  # fmt: skip
        if request.path == "/v2/stations/timeseries":
            start, end = (datetime.strptime(query[key] + "Z", "%Y%m%d%H%M%z") for key in ("start", "end"))
            if len(found) * (end - start).total_seconds() / 3600 > 100_000:
                return self.summary(-1, "Querying too many station hours")
            groups = dict(list(self.between(start, end).groupby("station")))
            found = [station for station in found if station["STID"] in groups]
            for station in found:
                rows = groups[station["STID"]]
                blanked = query.get("qc_remove_data") != "off"
                station["OBSERVATIONS"] = {
                    "date_time": list(rows.time.dt.strftime(ISO)),
                    "air_temp_set_1": [None if blanked and value > 57 else value for value in rows.air_temp],
                }
        return self.summary(1 if found else 2, "OK", STATION=found, UNITS={"air_temp": "Celsius"})

    @staticmethod
    def summary(code, message, **more):
        return json.dumps(more | {"SUMMARY": {"RESPONSE_CODE": code, "RESPONSE_MESSAGE": message}})


def datex_value(index, body, version=3):
    outer = {2: "measuredValue", 3: "ns6:physicalQuantity"}[version]
    return f'<{outer} index="{index}"><{outer}><basicData>{body}</basicData></{outer}></{outer}>'


def datex_site(station, time, *values, version=3):
    time = f"<timeValue>{time}</timeValue>" if version == 3 else time
    return (
        f'<ns6:siteMeasurements><ns6:measurementSiteReference id="{station}"/>{"".join(values)}'
        f"<measurementTimeDefault>{time}</measurementTimeDefault></ns6:siteMeasurements>"
    )


def datex_document(*parts, kind="MeasuredDataPublication"):
    return (
        '<?xml version="1.0" encoding="UTF-8"?><messageContainer xmlns="http://datex2.eu/schema/3/common" '
        'xmlns:ns6="http://datex2.eu/schema/3/roadTrafficData" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance">'
        f'<payload xsi:type="ns6:{kind}">{"".join(parts)}</payload></messageContainer>'
    )


def element(path, text):
    names = path.split("/")
    return "".join(f"<{name}>" for name in names) + str(text) + "".join(f"</{name}>" for name in names[::-1])


class Datex(StandIn):
    """Holds only each station's newest reading."""

    def settings(self):
        urls = {"url": f"{self.url}/data", "sites_url": f"{self.url}/sites"}
        return {"type": "datex", "username": "agency", "password": TOKEN} | urls

    def answer(self, request):
        if (
            request.headers.get("Authorization")
            != "Basic " + base64.b64encode(f"agency:{TOKEN}".encode()).decode()
        ):
            return 401, "Who are you?"
        if request.path == "/sites":
            sites = (
                f'<ns6:measurementSite id="{row.station}">'
                + element("measurementSiteName/values/value", row.name)
                + element("measurementSiteLocation/pointByCoordinates/pointCoordinates",
                          element("latitude", row.lat) + element("longitude", row.lon))
                + "</ns6:measurementSite>"
                for row in STATIONS.itertuples()
            )  # fmt: skip
            return datex_document(*sites, kind="MeasurementSiteTablePublication")
        air = "temperature/airTemperature/temperature"
        return datex_document(
            *(
                datex_site(row.station, f"{row.time:{ISO}}", datex_value(101, element(air, row.air_temp)))
                for row in self.readings.sort_values("time").groupby("station").tail(1).itertuples()
            )
        )


class Export(StandIn):
    def settings(self):
        return {"type": "url", "url": f"{self.url}/export.csv"}

    def answer(self, request):
        return self.readings[["air_temp", "time", "station"]].assign(note="-" * 40).to_csv(index=False)


PROVIDERS = [IemRwis, IemAsos, Metar, Digitraffic, Synoptic, Datex, Export]
