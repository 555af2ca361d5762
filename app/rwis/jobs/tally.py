"""Brings the tallies that the availability report adds up to date with the readings and their flags.

The report is right without this, since it counts whatever is still marked. This makes it quick.
"""

from datetime import UTC, datetime

from rwis.progress import Progress, quiet
from rwis.services.report.counting import WEEK_US, Counter, weeks_of
from rwis.services.report.tallied import amended, phase_of
from rwis.settings import Settings
from rwis.store import tallies, untallied
from rwis.store.database import Database
from rwis.store.stations import station_numbers


def tally(database: Database, settings: Settings, progress: Progress = quiet) -> None:
    """A week of readings in each transaction, so a restart loses little. One process does it at a time."""
    with database.lock("tally") as held:
        if not held:
            return
        phase = phase_of(datetime(datetime.now(UTC).year, 1, 1, tzinfo=settings.zone))
        _adopt(database, phase)
        with database.read() as connection:
            marks = untallied.marks(connection)
        weeks = weeks_of(marks.values())
        for done, week in enumerate(weeks):
            progress("Tallying readings", done / len(weeks))
            with database.read() as connection:
                ids = {number: name for name, number in station_numbers(connection).items()}
                recounts = list(Counter(connection, ids, phase).recount(marks.values(), week))
                stored = tallies.load_tallies(connection, {day for one in recounts for day in one.days})
            changed = amended(stored, recounts, ids)
            with database.write() as connection:
                tallies.save_tallies(connection, changed)
                untallied.clear_marks(connection, marks, (week + 1) * WEEK_US)


def _adopt(database: Database, phase: int) -> None:
    """Start afresh in a database that has no tallies, or whose zone has moved by a part of an hour."""
    with database.read() as connection:
        if tallies.stored_phase(connection) == phase:
            return
    with database.write() as connection:
        tallies.begin_anew(connection, phase)
        untallied.mark_stored(connection, station_numbers(connection).values())
