"""The two routes that get polled, beside a bare FastAPI route that reads one row by key through psycopg.

    python -m benchmarks.api_speed [--stations 120] [--days 14] [--seconds 5]

Needs PostgreSQL's programs and wrk. The network is simulated. The processor time per request, of the
server and the database together, holds on a busy machine too; the other columns need a quiet one.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import threading
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

import psutil
import psycopg
import sqlalchemy as sa
from fastapi import FastAPI

_own = threading.local()
_BY_KEY = sa.text("SELECT * FROM statuses WHERE sensor = :sensor")
bare = FastAPI()


@bare.get("/sensors/{sensor}")
def one_row(sensor: str):
    if not hasattr(_own, "connection"):
        _own.connection = psycopg.connect(
            os.environ["BARE_URL"], autocommit=True, row_factory=psycopg.rows.dict_row
        )
    return _own.connection.execute("SELECT * FROM statuses WHERE sensor = %s", [sensor]).fetchone()


@bare.get("/pooled/{sensor}")
def one_row_from_a_pool(sensor: str):
    with _engine().connect() as connection:
        return dict(connection.execute(_BY_KEY, {"sensor": sensor}).mappings().one())


@cache
def _engine():
    url = sa.make_url(os.environ["BARE_URL"]).set(drivername="postgresql+psycopg")
    return sa.create_engine(url, isolation_level="AUTOCOMMIT", pool_size=40)


def fill(url, folder, stations, days):
    """Train and score a simulated network. Returns a healthy sensor, a faulty one and a reader's token."""
    from rwis.evaluation.simulation import TEN_COLUMNS, simulate
    from rwis.jobs.score import score_due
    from rwis.jobs.train import train_now
    from rwis.services.access import create_token
    from rwis.services.context import Service
    from rwis.services.sensors import SensorQuery, list_sensors
    from rwis.settings import Settings
    from rwis.store.readings import save_readings
    from rwis.weather.grid import time_of

    settings = Settings.only(database_url=url, model_dir=folder / "models")
    network = simulate(stations, 24 * days, datetime.now(UTC), columns=TEN_COLUMNS)
    with settings.database() as database:
        with database.write() as connection:
            save_readings(connection, network.readings, network.stations)
        train_now(database, settings, time_of(network.grid.start + 24 * 10))
        score_due(database, settings)
        with Service(settings, database).write(None) as context:
            context.connection.exec_driver_sql("ANALYZE")
            queries = (
                SensorQuery(status=[one], variable=["air_temp"], station_kind=["rwis"])
                for one in ("ok", "faulty")
            )
            return *(list_sensors(context, one).items[0].id for one in queries), create_token(
                context, "wrk", "reader"
            )


def load(url, headers, seconds, processes):
    """Requests a second, the 99th percentile, and microseconds of processor time a request."""

    def spent():
        seconds = 0
        for one in (one for process in processes for one in (process, *process.children())):
            with suppress(psutil.NoSuchProcess):
                seconds += sum(one.cpu_times()[:4])
        return seconds

    command = [
        "wrk",
        "-t1",
        "-c50",
        "--timeout=30s",
        "--latency",
        *(f"-H{header}" for header in headers),
        url,
    ]
    subprocess.run([*command, "-d2s"], check=True, capture_output=True)
    before = spent()
    report = subprocess.run([*command, f"-d{seconds}s"], check=True, capture_output=True, text=True).stdout
    assert "Non-2xx" not in report and "Socket errors" not in report, report
    count = int(re.search(r"(\d+) requests in", report)[1])
    rate, slowest = re.search(r"Requests/sec:\s+(\S+)", report)[1], re.search(r"99%\s+(\S+)", report)[1]
    return float(rate), slowest, 1e6 * (spent() - before) / count


def main():
    from rwis.api.server import address, bound

    from tests.fixtures.postgres import Cluster
    from tests.fixtures.service import serving

    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("stations", 120), ("days", 14), ("seconds", 5)):
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    with ExitStack() as stack:
        cluster, folder = (
            stack.enter_context(Cluster()),
            Path(stack.enter_context(tempfile.TemporaryDirectory())),
        )
        url = cluster.create()
        healthy, faulty, token = fill(url, folder, options.stations, options.days)
        postgres = psutil.Process(int((cluster.folder / "data/postmaster.pid").read_text().split()[0]))
        ours, client = stack.enter_context(serving(folder, url, "--no-jobs"))
        with bound("127.0.0.1", 0) as spare:
            theirs_at = address(spare)
        uvicorn = [sys.executable, "-m", "uvicorn", "benchmarks.api_speed:bare", "--log-level=warning"]
        theirs = subprocess.Popen(
            [*uvicorn, "--port", theirs_at.rpartition(":")[2]], env=os.environ | {"BARE_URL": url}
        )
        stack.callback(theirs.wait)
        stack.callback(theirs.terminate)

        poll, bearer = "/alerts?state=open", f"Authorization: Bearer {token}"
        unchanged = f"If-None-Match: {client.get(poll).headers['etag']}"
        cases = {
            "status": (ours, f"{client.base_url}/sensors/{healthy}/status", []),
            "status, faulty": (ours, f"{client.base_url}/sensors/{faulty}/status", []),
            "status, token": (ours, f"{client.base_url}/sensors/{healthy}/status", [bearer]),
            "unchanged poll": (ours, f"{client.base_url}{poll}", [unchanged]),
            "unchanged poll, token": (ours, f"{client.base_url}{poll}", [unchanged, bearer]),
            "bare, with SQLAlchemy": (theirs, f"{theirs_at}/pooled/{healthy}", []),
            "bare route": (theirs, f"{theirs_at}/sensors/{healthy}", []),
        }
        results = {
            name: load(target, headers, options.seconds, [psutil.Process(server.pid), postgres])
            for name, (server, target, headers) in cases.items()
        }
    base = results["bare route"]
    print(f"{'':22} {'requests/s':>10} {'of bare':>8} {'p99':>9} {'CPU µs':>7} {'of bare':>8}")
    for name, (rate, slowest, micros) in results.items():
        print(
            f"{name:22} {rate:10.0f} {rate / base[0]:8.2f} {slowest:>9} {micros:7.0f} {base[2] / micros:8.2f}"
        )


if __name__ == "__main__":
    main()
