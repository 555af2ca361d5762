"""Times the dashboard in Chromium on a large made-up network, and the writing of report.html.

    python benchmarks/dashboard.py [--stations COUNT] [--database-url URL]

The database is filled directly, with no training. A URL must name an empty database.
"""

import argparse
import multiprocessing
import shutil
import statistics
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from playwright.sync_api import sync_playwright
from rwis.detection.alerts.ledger import ledger
from rwis.detection.verdicts import STATUSES, Alert, Verdicts
from rwis.evaluation.simulation import TEN_COLUMNS
from rwis.server import running
from rwis.settings import Settings
from rwis.store import scoring
from rwis.store.alerts import record_alerts
from rwis.store.incidents.regroup import regroup
from rwis.store.readings import save_readings
from rwis.store.verdicts import save_neighbours, save_statuses, save_verdicts
from rwis.weather.grid import last_closed_hour, time_of
from rwis.weather.sensors import Sensors
from rwis.weather.stations import station_table
from rwis.weather.variables import VARIABLES, variable_of
from rwis.web.check_report import write_check_report

STATIONS_PER_ALERT, REPEATS = 4, 5
WITH_A_YEAR = 8
"""Stations. The others have 30 days."""
PAGES = {
    "Overview": ("/", "#map .pin"),
    "Sensor, a year of hours": ("/ui/sensors/S0000.air_temp?days=366", ".plot .zoom"),
    "Station": ("/ui/stations/S0000", "table"),
    "Network report, 30 days": ("/ui/report", "table"),
}
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
random = np.random.default_rng(0)


def network(count):
    ids = [f"S{number:04}" for number in range(count)]
    places = {"lat": random.uniform(41, 49, count), "lon": random.uniform(-104, -88, count)}
    stations = station_table(pd.DataFrame({"station": ids, "name": [f"Site {id}" for id in ids], **places}))
    sensors = Sensors(f"{id}.{column}" for id in ids for column in TEN_COLUMNS)
    width = len(TEN_COLUMNS)
    neighbours = {
        sensor: [sensors.ids[(row + width * step) % len(sensors)] for step in range(1, WITH_A_YEAR)]
        for row, sensor in enumerate(sensors.ids)
    }
    return stations, sensors, neighbours


def verdicts(sensors, start, stop):
    block = Verdicts.joined(sensors, start, stop - start)
    block.status[:], block.why[:] = STATUSES.index("ok"), 0
    block.expected[:] = 10 + 5 * np.sin(np.arange(start, stop) / 3.8) + random.normal(0, 0.3, block.low.shape)
    block.observed[:] = (block.expected + random.normal(0, 0.5, block.low.shape)).round(1)
    block.low[:], block.high[:] = block.expected - 1.5, block.expected + 1.5
    categories = sensors.measuring(*(name for name, variable in VARIABLES.items() if variable.classes))
    block.observed[categories] = block.expected[categories] = 0
    block.low[categories] = block.high[categories] = np.nan
    return block


def offset(sensor, start, stop=None):
    return Alert(sensor, "offset", "offset", start, start + 4, start + 8, stop, 3.0, "high", 7)


def fill(settings, count):
    stations, sensors, neighbours = network(count)
    stop = last_closed_hour(datetime.now(UTC)) + 1
    month = stop - stop % 24 - 30 * 24
    first = month - 336 * 24
    broken = random.choice(len(sensors), count // STATIONS_PER_ALERT, replace=False)
    cells = {column: (variable_of(column).classes or [1.0])[0] for column in TEN_COLUMNS}
    readings = stations[["station"]].assign(time=time_of(stop - 1), **cells)
    with settings.database() as database, database.write() as connection:
        save_readings(connection, readings, stations)
        save_neighbours(connection, neighbours)
        few = Sensors(sensors.ids[: WITH_A_YEAR * len(TEN_COLUMNS)])
        save_verdicts(connection, verdicts(few, first, month), None)
        for day in range(month, stop, 24):
            block = verdicts(sensors, day, min(day + 24, stop))
            block.status[broken] = STATUSES.index("faulty")
            save_verdicts(connection, block, None)
        save_statuses(connection, block, (block.high - block.expected)[:, -1], None)
        record_alerts(connection, [offset(sensors.ids[row], stop - 60) for row in broken], first)
        scoring.advance(connection, scoring.position(connection).revision, start=first, stop=stop)
        regroup(connection)


def time_pages(url):
    """From the request to the drawn page, each time with an empty cache."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        for name, (path, drawn) in PAGES.items():
            runs = []
            for _ in range(REPEATS + 1):
                with browser.new_context() as context:
                    page = context.new_page()
                    page.wait_for_timeout(1000)  # a new window is still starting its own processes
                    page.goto(url + path, wait_until="commit", timeout=120_000)
                    ready = f"document.querySelector('{drawn}') && performance.now()"
                    usable = page.wait_for_function(f"() => {ready}").json_value()
                    answer = page.evaluate("performance.getEntriesByType('navigation')[0].responseStart")
                    runs.append((answer, usable))
            answer, usable = (statistics.median(column) / 1000 for column in zip(*runs[1:], strict=True))
            print(f"{name:28} answered in {answer:.2f} s, usable in {usable:.2f} s")


def time_check_report(path):
    stations, sensors, neighbours = network(120)
    start = 450_000
    onsets = start + random.integers(0, 1400, 1000)
    alerts = [offset(str(random.choice(sensors.ids)), int(hour), int(hour) + 90) for hour in onsets]
    block, began = verdicts(sensors, start, start + 1500), time.process_time()
    write_check_report(
        path, block, ledger(alerts, block, stations), [], neighbours, stations, "metric", ZoneInfo("UTC")
    )
    seconds, size = time.process_time() - began, path.stat().st_size / 1e6
    print(f"report.html, 1,200 sensors, 1,500 hours, 1,000 alerts: {seconds:.2f} s of CPU, {size:.1f} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--database-url", help="By default a scratch SQLite file.")
    parser.add_argument("--stations", type=int, default=2000)
    options = parser.parse_args()
    chosen = options.database_url
    with tempfile.TemporaryDirectory() as scratch, running.bound("127.0.0.1", 0) as listener:
        time_check_report(Path(scratch, "report.html"))
        settings = Settings.only(
            database_url=chosen or f"sqlite:///{scratch}/rwis.db", model_dir=scratch, public_read=True
        )
        fill(settings, options.stations)
        listener.listen()
        service = multiprocessing.get_context("spawn").Process(
            target=running.serve, args=(settings, listener), kwargs={"jobs": False}
        )
        service.start()
        try:
            time_pages(running.address(listener))
        finally:
            service.terminate()
            service.join()


if __name__ == "__main__":
    main()
