"""Getting readings in: `rwis import` beside psql's \\copy, and `rwis pull`."""

import time
from datetime import UTC, datetime, timedelta

from rwis.store.tables import readings as readings_table
from rwis.weather.grid import last_closed_hour, time_of

from benchmarks.speed import networks, timing
from tests.sources.iem_server import Iem
from tests.sources.loopback import serving

_BACKFILL = timedelta(days=2)


def importing(site):
    files = site.files
    site.empty()
    ours = site.rwis("import", *files)
    yield "`rwis import`", ours
    site.sql("VACUUM ANALYZE")
    theirs = _copy(site)
    yield "psql `\\copy`", theirs
    yield "Import ÷ `\\copy`", f"{ours.wall / theirs.wall:.2f}{ours.mark or theirs.mark}"
    cells = " + ".join(f"count({column.name})" for column in readings_table.c if column.name != "wording")
    count = site.sql(f"SELECT {cells} - 2 * count(*) FROM readings")
    yield "Readings, millions", f"{count / 1e6:.1f}"
    yield "Bytes on disk per reading", f"{site.sql(_size_of('readings')) / count:.1f}"
    flags = sum(site.sql(_size_of(table)) for table in ("flags", "latest"))
    yield "Flags ÷ readings, on disk", f"{flags / site.sql(_size_of('readings')):.3f}"


def _size_of(table):
    return f"SELECT pg_total_relation_size('{table}')"


def _copy(site):
    """The stored rows, already coded and in the order in which they were stored, into the same table."""

    def psql(url, command):
        return timing.run([site.cluster.programs / "psql", "-X", url, "-c", command], site.cluster.process)

    with site.scratch() as scratch:
        rows = scratch.folder / "rows.csv"
        psql(site.url, f"\\copy readings to '{rows}' csv")
        site.cluster.sql("CHECKPOINT")
        return psql(scratch.url, f"\\copy readings from '{rows}' csv")


class TimedIem(Iem):
    seconds = processor_seconds = 0.0

    def answer(self, request):
        began, used = time.perf_counter(), time.thread_time()
        reply = super().answer(request)
        self.seconds += time.perf_counter() - began
        self.processor_seconds += time.thread_time() - used
        return reply


def pulling(site, code=None):
    """From a stand-in for the Iowa Environmental Mesonet on loopback, less the time that it takes."""
    readings, stations = networks.network(site.size, _BACKFILL, timedelta(0))
    newest = time_of(last_closed_hour(datetime.now(UTC)))
    readings["time"] += newest - readings["time"].max()
    with site.scratch(code=code) as scratch, serving(TimedIem(readings, stations, "MN")) as iem:
        feed = f'[[feeds]]\ntype = "iem_rwis"\nnetwork = "MN_RWIS"\nurl = "{iem.url}"\npause_seconds = 0\n'
        (scratch.folder / "rwis.toml").write_text(feed)

        def pull(rows, *arguments):
            iem.readings, iem.seconds = rows, 0.0
            cost = scratch.rwis("pull", *arguments)
            cost.wall -= iem.seconds
            return cost

        earlier = readings[readings["time"] < newest]
        yield "`rwis pull`, two days", pull(earlier, "--since", (newest - _BACKFILL).isoformat())
        stored = scratch.sql("SELECT count(*) FROM readings")
        yield "`rwis pull`, a new hour", pull(readings)
        assert scratch.sql("SELECT count(*) FROM readings") > stored > 0
