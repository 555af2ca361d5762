"""Every route and page, one request at a time: milliseconds to the last byte."""

import statistics
import time
from datetime import timedelta

from rwis.weather.sensors import split_id

from benchmarks.speed import timing
from benchmarks.speed.service import served

_READS = """
/healthz /readyz /health /metrics /feeds /sensors /sensors/{sensor}/status /sensors/{sensor}/history
/stations /stations.geojson /stations/{station} /alerts /alerts/{alert} /incidents /maintenance
/readings/latest /readings/changes?since=0
/alerts.csv /readings.csv /readings.csv?station={station} /admin/models /admin/runs /admin/runs/{run}
/ /ui/stations /ui/stations/{station} /ui/sensors /ui/sensors/{sensor} /ui/work-orders/{station}
/ui/report /ui/report.csv /ui/models /ui/sign-in
/instruments /instruments/{station}.probe /reports/availability /reports/before-winter /ui/instruments
"""
_REPEATS, _SECONDS_PER_ROUTE = 9, 1.0


def answering(site):
    with served(site) as service:
        yield "`rwis serve`, to its first answer", f"{timing.digits(service.start_seconds)} s"
        alert = service.site.sql("SELECT max(id) FROM alerts WHERE state = 'open'")
        ids = {"sensor": service.faulty, "station": split_id(service.faulty)[0], "alert": alert, "run": 1}
        for path in _READS.split():
            yield f"`GET {path}`", _timed(service, "GET", path.format(**ids), repeats=_REPEATS)
        for route, body in _writes(service, ids):
            method, path = route.split()
            yield f"`{route}`", _timed(service, method, path.format(**ids), body)


def _writes(service, ids):
    """Each is sent once, since most cannot be repeated. The pages' forms call the same services."""
    sql = service.site.sql
    # Straight after the stored readings, so that each is flagged against its past and its neighbours.
    hour = (sql("SELECT max(time) FROM latest") + timedelta(hours=1)).isoformat()
    stations = sql("SELECT array_agg(id) FROM stations")
    numbers = dict.fromkeys(("air_temp", "dew_point", "road_temp", "humidity", "wind_speed", "wind_dir"), 1.5)
    yield "POST /readings", {"readings": [{"station": one, "time": hour, **numbers} for one in stations]}
    yield "POST /alerts/{alert}/notes", {"note": "Seen."}
    yield "POST /alerts/{alert}/acknowledge", {}
    yield "POST /alerts/{alert}/resolve", {}
    sql(f"UPDATE alerts SET state = 'open', closed_by = NULL, cleared_at = NULL WHERE id = {ids['alert']}")
    yield "POST /alerts/{alert}/dismiss", {}
    yield "POST /sensors/{sensor}/replaced", {}
    yield "POST /maintenance", {"station": ids["station"]}
    ids["window"] = sql("SELECT max(id) FROM orders")
    yield "POST /maintenance/{window}/end", None
    yield "POST /stations", {"id": "NEW", "lat": 45, "lon": -96}
    yield "PATCH /stations/{station}", {"name": "Renamed"}
    yield "POST /stations/{station}/retire", None
    yield "POST /stations/{station}/restore", None
    ids["version"] = sql(
        "INSERT INTO model_versions (folder, created_at, start, stop, settings, figures) "
        "SELECT folder, created_at, start, stop, settings, figures FROM model_versions RETURNING id"
    )
    yield "POST /admin/models/{version}/activate", None
    yield "POST /admin/models/rollback", None
    yield "POST /admin/models/release", None
    yield "POST /admin/models/prune", {"keep": 10}
    yield "POST /admin/retrain", None


def _timed(service, method, path, body=None, repeats=1):
    seconds = []
    with timing.watching(*service.processes) as cost:
        while len(seconds) < repeats and (len(seconds) < 3 or sum(seconds) < _SECONDS_PER_ROUTE):
            began = time.perf_counter()
            reply = service.client.request(method, path, json=body, headers=service.bearer)
            seconds.append(time.perf_counter() - began)
            assert reply.is_success or path == "/readyz", f"{path}: {reply.status_code} {reply.text}"
    return f"{1000 * statistics.median(seconds):,.0f} ms ({1000 * cost.cpu / len(seconds):,.0f}){cost.mark}"
