"""What ten times the stations, the history or the readings an hour cost each job.

The jobs run in this process, so that no start hides their growth. Figures are processor time with the
database's. Readings are simulated and end in the last closed hour.
"""

import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import pandas as pd
from rwis.cli.inputs import Inputs
from rwis.detection.verdicts import Alert
from rwis.jobs.backfill import backfill_step
from rwis.jobs.flag_history import flag_history
from rwis.jobs.imports import import_batches
from rwis.jobs.incident_messages import incident_messages
from rwis.jobs.notify import notify_due
from rwis.jobs.pull import pull_feeds
from rwis.jobs.saved import InMemory
from rwis.jobs.score import score_due
from rwis.jobs.tidy import tidy
from rwis.jobs.train import train_now
from rwis.progress import quiet
from rwis.services.context import Service
from rwis.services.intake import push_readings
from rwis.settings import Settings
from rwis.store import outbox, tables
from rwis.store.alerts import record_alerts
from rwis.store.incidents.regroup import regroup
from rwis.store.verdicts import load_verdicts, save_verdicts
from rwis.weather.daily import DAY
from rwis.weather.grid import hours_of, last_closed_hour, micros_in, time_of

from benchmarks.speed import networks, timing
from benchmarks.speed.intake import TimedIem
from tests.fixtures.service import Inbox
from tests.sources.loopback import serving

_DAYS, _TRAINING_DAYS, _SCORED_DAYS, _BACKFILLED_DAYS = 11, 8, 2, 2
_ARRIVING_HOURS = 4
"""The last ones come one at a time: two by the feed, and two by pushes."""
_ROWS_PER_PUSH = 1500


def tenfold(site):
    _Trial(site, 20, _DAYS, 1).run()  # Loads the compiled code.
    base = _Trial(site, site.size, _DAYS, 1).run()
    larger = [
        _Trial(site, *case).run()
        for case in ((10 * site.size, _DAYS, 1), (site.size, 10 * _DAYS, 1), (site.size, _DAYS, 12))
    ]
    for job, seconds in base.items():
        ratios = ", ".join(f"{costs[job] / seconds:.1f}" for costs in larger)
        yield (
            f"{job}; times that for 10 × stations, 10 × history, 5-minute readings",
            f"{seconds:.2f} s; {ratios}",
        )


class _Trial:
    def __init__(self, site, size, days, per_hour):
        self.site, self.days, self.seconds = site, days, {}
        self.stop = last_closed_hour(datetime.now(UTC)) + 1 - _ARRIVING_HOURS
        self.start = self.stop - DAY * days
        span = timedelta(days + _BACKFILLED_DAYS + 1)
        readings, self.stations = networks.network(size, span, timedelta(0), always_simulated=True)
        readings["time"] += time_of(self.stop + _ARRIVING_HOURS - 1) - readings["time"].max()
        steps = (
            timedelta(hours=step / per_hour) for step in range(-((per_hour - 1) // 2), per_hour // 2 + 1)
        )
        self.readings = pd.concat(readings.assign(time=readings["time"] + step) for step in steps)
        self.readings = self.readings.sort_values("time", kind="stable", ignore_index=True)

    def run(self):
        iem = TimedIem(self.readings, self.stations, "MN")
        with self.site.scratch() as self.copy, serving(iem) as self.iem, Inbox() as self.inbox:
            feed = {"type": "iem_rwis", "network": "MN_RWIS", "url": iem.url, "pause_seconds": 0}
            self.settings = Settings.only(
                database_url=self.copy.url,
                model_dir=self.copy.folder / "models",
                feeds=[feed | {"backfill_days": self.days + _BACKFILLED_DAYS}],
                channels={"all": {"url": self.inbox.url(), "digest_hour": 0}},
                detection={"history_days": _TRAINING_DAYS},
                retention={"readings_days": self.days - 1},
                rescore_hours=6,
            )
            with self.settings.database() as self.database:
                for step in (self.load, self.catch_up, self.live, self.backfill, self.notify, self.tidy):
                    step()
        return self.seconds

    @contextmanager
    def timed(self, job):
        began, self.iem.processor_seconds = time.process_time(), 0.0
        with timing.watching(self.site.cluster.process) as cost:
            yield
            own = time.process_time() - began - self.iem.processor_seconds
        self.seconds[job] = cost.cpu + own

    def hours(self, start, stop):
        hours = hours_of(micros_in(self.readings))
        return self.readings[(hours >= start) & (hours < stop)]

    def load(self):
        files = networks.write_files(self.copy.folder, self.hours(self.start, self.stop), self.stations)
        given = Inputs([files[0]], files[2], None, None, None, None)
        with self.timed("Import"):
            import_batches(self.database, given.batches(quiet), given.station_table())
        self.copy.sql("TRUNCATE flags, latest; INSERT INTO unflagged (station) SELECT number FROM stations")
        with self.timed("Flag history"):
            flag_history(self.database)
        assert self.copy.sql("SELECT sum(readings) FROM flags") == self.copy.sql(
            "SELECT count(*) FROM readings"
        )

    def catch_up(self):
        """Scores the last days. Copies of their verdicts and alerts stand for those of the days before."""
        span = DAY * _SCORED_DAYS
        assert train_now(self.database, self.settings, time_of(self.stop - span)).state == "succeeded"
        score_due(self.database, self.settings)
        back = f"{span + DAY} * copy"
        earlier = {name: f"{name} - {back}" for name in ("started_at", "raised_at", "confirmed_at")}
        earlier |= {"id": "id + 1e6 * copy", "sequence": "sequence - 1e6 * copy", "incident": "NULL"}
        earlier |= {"state": "'resolved'", "cleared_at": f"raised_at - {back} + 1"}
        for table, changes in {tables.verdicts: {"start": f"start - {back}"}, tables.alerts: earlier}.items():
            columns = {f'"{column.name}"': changes.get(column.name, f'"{column.name}"') for column in table.c}
            names, values = ", ".join(columns), ", ".join(columns.values())
            copies = f"generate_series(1, {self.days // (_SCORED_DAYS + 1)}) copy"
            self.copy.sql(f"INSERT INTO {table.name} ({names}) SELECT {values} FROM {table.name}, {copies}")
        self.copy.sql(f"UPDATE scoring SET start = {self.start}")
        self.copy.sql("VACUUM ANALYZE")

    def live(self):
        """Of two runs of a job, the second counts."""
        memory, service = InMemory(), Service(self.settings, self.database)
        for hour in (self.stop, self.stop + 1):
            self.iem.readings = self.hours(hour - 12, hour + 1)
            with self.timed("Pull, a new hour"):
                [pulled] = pull_feeds(self.database, self.settings, since=time_of(self.stop - 6))
            assert pulled.saved.new and not pulled.error, pulled
            score_due(self.database, self.settings, memory=memory)
        hourly = []
        for hour in (self.stop + 2, self.stop + 3):
            rows = self.hours(hour, hour + 1).sort_values(["station", "time"])
            own = rows["station"] == rows["station"].iloc[0]
            parts = [
                rows[~own][first : first + _ROWS_PER_PUSH] for first in range(0, sum(~own), _ROWS_PER_PUSH)
            ]
            for job, tables_ in {"Push, a new hour": parts, "Push, one station": [rows[own]]}.items():
                bodies = [table.to_csv(index=False).encode() for table in tables_]
                with self.timed(job):
                    assert all(push_readings(service, None, body, "text/csv").new for body in bodies)
            with self.timed("The hourly job"):
                assert score_due(self.database, self.settings, memory=memory) == range(hour, hour + 1)
            hourly.append(self.seconds["The hourly job"])
        self.seconds["The hourly job"] = min(hourly)  # One may be the hour of the daily refit.

    def backfill(self):
        self.iem.readings = self.hours(self.start - DAY * _BACKFILLED_DAYS, self.start + DAY)
        self.copy.sql(f"UPDATE feeds SET history_from = '{time_of(self.start)}'")
        with self.timed(f"Backfill, {_BACKFILLED_DAYS} days"):
            backfill_step(self.database, self.settings)
        assert self.copy.sql("SELECT min(time) FROM readings") < time_of(self.start - DAY)

    def notify(self):
        hour = self.stop + _ARRIVING_HOURS - 1
        names = self.stations["station"][::10]
        found = [
            Alert(f"{name}.air_temp", "offset", "offset", hour - 5, hour, hour, size=2.0) for name in names
        ]
        with self.timed("Alert and notify, a tenth of the stations"):
            with self.database.write() as connection:
                record_alerts(connection, found, hour)
                news = regroup(connection, scored_from=hour)
                outbox.enqueue(connection, incident_messages(connection, news, self.settings, hour))
            notify_due(self.database, self.settings)
        assert len(self.inbox.received) > len(found) / 2

    def tidy(self):
        """Packs a day that was scored hour by hour, takes the daily means, and deletes the oldest days."""
        day = self.stop - self.stop % DAY - DAY * (_SCORED_DAYS + 2)
        with self.database.write() as connection:
            hours = [load_verdicts(connection, None, hour, hour + 1)[0] for hour in range(day, day + DAY)]
            for verdicts in hours:
                save_verdicts(connection, verdicts, 1)
        with self.timed("Tidy"):
            tidy(self.database, self.settings)
        assert self.copy.sql(f"SELECT max(start) FROM verdicts WHERE start < {day + DAY}") == day
