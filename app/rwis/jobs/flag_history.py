"""Flag the readings that could not be when they were stored: before flags were kept, or without a position.

It works in short transactions and notes in each how far it has come, so the service runs beside it and a
restart loses nothing. Each station's newest readings come first, and then its history from the oldest on.
"""

import time
from datetime import UTC, datetime, timedelta

import pandas as pd
import sqlalchemy as sa

from rwis.progress import Progress, quiet
from rwis.store import unflagged
from rwis.store.database import Database
from rwis.store.flagging import Flagging, spans_of
from rwis.store.readings import station_spans
from rwis.weather.grid import micros_of

_BEGINNING = datetime(1970, 1, 1, tzinfo=UTC)
_STATION_DAYS_PER_TRANSACTION = 500
_PAUSE_SECONDS = 0.15
"""SQLite has no queue for its write lock: a waiting writer only tries again, every 0.1 s."""


def flag_history(database: Database, progress: Progress = quiet) -> None:
    with database.read() as connection:
        if not unflagged.next_stations(connection)[0]:
            return
    with database.lock("flag") as held:
        while held:
            progress("Flagging stored readings", 0.0)
            with database.write() as connection:
                if not _advance(connection):
                    return
            time.sleep(_PAUSE_SECONDS)


def _advance(connection: sa.Connection) -> bool:
    """Whether there was anything to do."""
    numbers, resume_at = unflagged.next_stations(connection)
    if not numbers:
        return False
    flagging = Flagging(connection)
    spans = station_spans(connection, numbers, resume_at or _BEGINNING)
    if spans.empty:
        unflagged.finish(connection, numbers)
    elif resume_at is None:
        flagging.after_saving(spans_of(spans["station"], spans["last"]))
        unflagged.advance(connection, numbers, _BEGINNING)
    else:
        first: pd.Timestamp = spans["first"].min()
        days = max(_STATION_DAYS_PER_TRANSACTION // len(numbers), 1)
        until = first.floor("D").to_pydatetime() + timedelta(days=days)
        flagging.between(numbers, micros_of(first), micros_of(until))
        unflagged.advance(connection, numbers, until)
    return True
