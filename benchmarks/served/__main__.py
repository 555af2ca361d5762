"""Prints the processor time of each request in milliseconds, the database's included, as a Markdown table.

A size is STATIONSxDAYSxMINUTES: so many stations, with so much history, and so long between readings.
A request is labelled after its #. Times move in steps of 10 ms, so those of the writes are rough.
Needs PostgreSQL's programs.
"""

import argparse
import os
import re
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, redirect_stdout
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psutil
from rwis.services.access import create_token
from rwis.services.context import Service
from rwis.settings import Settings
from rwis.store.scoring import next_hour

from benchmarks.served.store import Size, add_outage, fill, readings_at
from benchmarks.speed import timing
from benchmarks.speed.site import KeptCluster
from tests.fixtures.service import serving

_SIZES = "20x30x60 20x1096x60 20x30x5 2000x30x60 2000x1096x60 2000x30x5 5000x366x60"
_READS = """
/ /?q=site+s001 /stations.geojson /metrics /readyz /ui/stations /ui/sensors /ui/incidents /ui/instruments
/stations /sensors /alerts /incidents /instruments /instruments.csv /field-checks /maintenance /ui/models
/readings/latest /readings/changes?since={sequence} /readings.csv?district=District+1
/reports/availability /ui/report /reports/availability?{year} /reports/availability.csv?{year}
/reports/availability.csv?{year}&by=sensor /ui/report?{year} /reports/before-winter /ui/before-winter
/sensors/{sensor}/status /sensors/{sensor}/history /ui/sensors/{sensor} /ui/sensors/{sensor}?days=366
/stations/{station} /ui/stations/{station} /ui/work-orders/{station} /readings/latest?station={station}
/readings.csv?station={station} /instruments/{station}.probe /ui/instruments/{station}.probe
/incidents/{incident} /ui/incidents/{incident}
"""
_SECONDS_PER_READ = 0.25


def costs(cluster, settings, wanted, code):
    """The reads, and then the writes, which are each sent once."""
    with settings.database() as database:
        with Service(settings, database).write(None) as context:
            token = create_token(context, "benchmark", "admin")

        def sql(statement):
            return cluster.sql(statement, "scratch")

        today = datetime.now(UTC).date()
        ids = {
            "station": "S0000",
            "sensor": "S0000.air_temp",
            "incident": sql("SELECT incident FROM alerts WHERE station = 'S0000' AND state = 'open'"),
            "sequence": sql("SELECT last FROM flag_sequence"),
            "year": f"start={today - timedelta(364)}&end={today}",
        }
        if code:
            # An older release then takes the schema for its own, and reads the columns that it knows.
            newest = max((code / "migrations/versions").glob("[0-9]*.py")).name.partition("_")[0]
            sql(f"UPDATE alembic_version SET version_num = '{newest}'")
            if newest == "0001":
                sql("ALTER TABLE alerts ALTER incident TYPE text")
                sql("ANALYZE alerts")
        with _server(cluster, settings) as (client, processes):
            client.headers["Authorization"] = f"Bearer {token}"

            def cost(route, body=None):
                method, path = route.format(**ids).split()
                return _milliseconds(
                    lambda: client.request(method, path, json=body), processes, method == "GET"
                )

            for route in filter(wanted, (f"GET {path}" for path in _READS.split())):
                yield route, cost(route)
            if code:
                return
            for route, body in _writes(sql):
                if wanted(route):
                    yield route, cost(route, body)
            routes = ["GET /ui/incidents/{outage}", "GET /ui/stations/{station}#outage", "GET /#outage"]
            routes += [f"POST /incidents/{{outage}}/{act}" for act in ("notes", "acknowledge", "resolve")]
            if routes := list(filter(wanted, routes)):
                with database.write() as connection:
                    add_outage(
                        connection,
                        sql("SELECT array_agg(id || '.humidity') FROM stations"),
                        next_hour(connection) - 6,
                    )
                ids["outage"] = sql("SELECT max(id) FROM incidents")
                for route in routes:
                    yield route, cost(route, {"note": "The feed is down."} if "POST" in route else None)


def _writes(sql):
    when = (sql("SELECT max(time) FROM latest") + timedelta(minutes=5)).isoformat()
    readings = (
        readings_at(sql("SELECT array_agg(id) FROM stations"), datetime.fromisoformat(when))
        .assign(time=when)
        .to_dict("records")
    )
    yield "POST /readings#first-since-the-start", {"readings": readings[:1]}
    yield "POST /readings#one-station", {"readings": readings[1:2]}
    yield "POST /readings#all-stations", {"readings": readings}
    yield "GET /ui/report?{year}#not-yet-tallied", None
    yield "POST /incidents/{incident}/notes", {"note": "Seen."}
    yield "POST /incidents/{incident}/acknowledge", {}
    yield "PATCH /incidents/{incident}", {"work_order": "W-1"}
    yield "POST /field-checks", {"sensor": "S0001.air_temp", "reference": 30, "observed": 10}
    yield "POST /incidents/{incident}/resolve", {}
    yield "POST /incidents", {"station": "S0002", "note": "The mast leans."}
    yield "PATCH /instruments/{station}.probe", {"serial": "1"}
    yield "POST /instruments/{station}.probe/replaced", {"serial": "2"}
    yield "POST /maintenance", {"station": "S0003"}
    yield "POST /stations/S0004/rename", {"id": "NEW"}


@contextmanager
def _server(cluster, settings):
    with serving(settings.model_dir, cluster.url("scratch"), "--no-jobs") as (process, client):
        yield client, (psutil.Process(process.pid), cluster.process)


def _milliseconds(send, processes, repeatable):
    """None where the route does not exist. A read is timed from its second sending on."""
    if repeatable and send().status_code in (404, 405):
        return None
    count, began = 0, time.perf_counter()
    with timing.watching(*processes) as cost:
        while not count or (repeatable and time.perf_counter() - began < _SECONDS_PER_READ):
            reply, count = send(), count + 1
    if reply.status_code in (404, 405):
        return None
    assert reply.is_success, f"{reply.url}: {reply.status_code} {reply.text}"
    return 1000 * cost.cpu / count


def _copy(cluster, size, work):
    """Of the store of this size, which is made if the work folder lacks it."""
    name = f"made_up_{size}"
    cluster.sql("DROP DATABASE IF EXISTS scratch WITH (FORCE)")
    settings = Settings.only(database_url=cluster.url("scratch"), model_dir=work)
    if not cluster.sql(f"SELECT count(*) FROM pg_database WHERE datname = '{name}'"):
        cluster.sql("CREATE DATABASE scratch")
        fill(settings, size)
        cluster.sql("VACUUM ANALYZE", "scratch")
        cluster.sql(f"ALTER DATABASE scratch RENAME TO {name}")
    cluster.sql(f"CREATE DATABASE scratch TEMPLATE {name} STRATEGY FILE_COPY")
    return settings


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.served", description=__doc__)
    parser.add_argument("--sizes", nargs="+", type=Size.parse, default=map(Size.parse, _SIZES.split()))
    parser.add_argument("--only", default="", metavar="PATTERN", help="time only the requests that match")
    parser.add_argument("--work", type=Path, help="keep the stores here, for a later run within three hours")
    parser.add_argument(
        "--code", type=Path, help="time the reads of the same stores with the code of this checkout"
    )
    options = parser.parse_args()
    if options.code:
        os.environ["PYTHONPATH"] = str(options.code.resolve() / "app")
    sizes, rows = list(options.sizes), {}
    with ExitStack() as stack, redirect_stdout(sys.stderr):
        work = (options.work or Path(stack.enter_context(tempfile.TemporaryDirectory()))).resolve()
        work.mkdir(parents=True, exist_ok=True)
        work.chmod(0o755)  # Under root, PostgreSQL runs as another user.
        cluster = stack.enter_context(KeptCluster(work / "postgres"))
        for size in sizes:
            for route, cost in costs(
                cluster, _copy(cluster, size, work), re.compile(options.only).search, options.code
            ):
                rows.setdefault(route, []).append("–" if cost is None else f"{cost:,.0f}")
                print(size, route, rows[route][-1], flush=True)
    print(f"| Request | {' | '.join(map(str, sizes))} |\n|---|{'---|' * len(sizes)}")
    for route, cells in rows.items():
        print(f"| `{route}` | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
