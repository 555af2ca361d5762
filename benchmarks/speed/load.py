"""The two polled routes under 50 clients on loopback, beside a bare FastAPI route."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import httpx
import psutil
from rwis.server.running import address, bound
from rwis.store import tables

from benchmarks.speed import timing
from benchmarks.speed.service import served
from tests.fixtures.service import wait_for

_SECONDS = 3
_MILLISECONDS = {"us": 0.001, "ms": 1, "s": 1000}
_POLL = "/alerts?state=open"


@dataclass
class Load:
    rate: float
    slowest: float
    """The 99th percentile, in milliseconds."""
    micros: float
    """Processor time a request."""
    mark: str

    def __str__(self):
        return f"{self.rate:,.0f}/s ({self.micros:,.0f} µs), p99 {self.slowest:.0f} ms{self.mark}"


def polling(site):
    with served(site) as service:
        with _bare(service.site) as (process, url):
            bare = _load(f"{url}/sensors/{service.faulty}", {}, process, site.cluster.process)
        yield "Bare route", bare
        for name, load in (*_polls(service, token=False), *_polls(service)):
            yield name, load
            yield (
                f"{name} ÷ bare",
                f"{load.rate / bare.rate:.2f} ({bare.micros / load.micros:.2f}){load.mark or bare.mark}",
            )
        run = service.client.post("/admin/retrain", headers=service.bearer).headers["location"]
        wait_for(lambda: service.client.get(run).json()["state"] != "queued")
        for name, load in _polls(service):
            assert service.client.get(run).json()["state"] == "running", "The training ended too soon."
            yield f"{name}, during training", f"{load.rate:,.0f}/s, p99 {load.slowest:.0f} ms{load.mark}"


def with_more_history(site):
    with served(site, _tenfold) as service:
        for name, load in _polls(service):
            yield f"{name}, ten times the history", load


def _tenfold(site):
    """Nine more copies of the readings, verdicts and alerts, each 70 days before the last."""
    hours = "1680 * copy"
    closed = {"id": "id + 1e6 * copy", "sequence": "sequence - 1e6 * copy", "state": "'resolved'"}
    earlier = {
        tables.readings: {"time": f"time - {hours} * interval '1 hour'"},
        tables.verdicts: {"start": f"start - {hours}"},
        tables.alerts: closed | {"cleared_at": f"raised_at - {hours}"},
    }
    for table, changes in earlier.items():
        columns = ", ".join(changes.get(name, f'"{name}"') for name in table.c.keys())  # noqa: SIM118
        site.sql(f"INSERT INTO {table.name} SELECT {columns} FROM {table.name}, generate_series(1, 9) copy")
    site.sql("VACUUM")
    site.sql("CHECKPOINT")


def _polls(service, token=True):
    """The status is of a sensor with an alert, which is the dearer kind."""
    base, unchanged = service.client.base_url, {"If-None-Match": service.client.get(_POLL).headers["etag"]}
    assert service.client.get(_POLL, headers=unchanged).status_code == 304
    headers, way = (service.bearer, ", token") if token else ({}, "")
    yield f"Status{way}", _load(f"{base}/sensors/{service.faulty}/status", headers, *service.processes)
    yield f"Unchanged poll{way}", _load(f"{base}{_POLL}", headers | unchanged, *service.processes)


@contextmanager
def _bare(site):
    with bound("127.0.0.1", 0) as spare:
        url = address(spare)
    command = [sys.executable, "-m", "uvicorn", "benchmarks.speed.bare:app", "--log-level=warning"]

    def answers():
        with suppress(httpx.TransportError):
            return httpx.get(url, trust_env=False)

    variables = os.environ | {"BARE_URL": site.url}
    with subprocess.Popen([*command, "--port", url.rpartition(":")[2]], env=variables) as process:
        try:
            wait_for(answers)
            yield psutil.Process(process.pid), url
        finally:
            process.terminate()


def _load(url, headers, *servers):
    given = (f"-H{name}: {value}" for name, value in headers.items())
    command = ["wrk", "-t1", "-c50", "--timeout=30s", "--latency", *given, url]
    subprocess.run([*command, "-d1s"], check=True, capture_output=True)
    with timing.watching(*servers) as cost:
        report = subprocess.check_output([*command, f"-d{_SECONDS}s"], text=True)
    assert "Non-2xx" not in report and "Socket errors" not in report, report
    count, rate = re.search(r"(\d+) requests in", report)[1], re.search(r"Requests/sec:\s+(\S+)", report)[1]
    slowest, unit = re.search(r"99%\s+([\d.]+)(\w+)", report).groups()
    return Load(float(rate), float(slowest) * _MILLISECONDS[unit], 1e6 * cost.cpu / int(count), cost.mark)
