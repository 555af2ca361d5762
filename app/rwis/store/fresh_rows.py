"""Rows that this transaction has written, kept so that flagging need not read them back."""

from datetime import datetime

import pandas as pd
import sqlalchemy as sa

from rwis.store.reading_rows import decoded, read_between, rows_between
from rwis.store.tables import readings

_MOST_BYTES = 200_000_000


class FreshRows:
    """Each is as it is stored. So where as many are stored as are here, these are all."""

    def __init__(self) -> None:
        self._tables: list[pd.DataFrame] = []
        self._bytes = 0

    def keep(self, rows: pd.DataFrame, *, replacing: bool) -> None:
        """A coded table that has just been written, perhaps `replacing` stored rows."""
        if replacing:
            self._tables, self._bytes = [], 0
        if self._bytes < _MOST_BYTES:
            self._tables.append(rows)
            self._bytes += int(rows.memory_usage().sum())

    def read_between(
        self, connection: sa.Connection, numbers: dict[str, int], since: datetime, until: datetime
    ) -> pd.DataFrame:
        """As `reading_rows.read_between`."""
        parts = [table[table["time"].between(since, until, "left")] for table in self._tables]
        if parts := [part for part in parts if len(part)]:
            rows = pd.concat(parts, ignore_index=True)
            rows = rows[rows["station"].isin(list(numbers.values()))]
            stored = sa.select(sa.func.count()).select_from(readings)
            if len(rows) == connection.scalar(stored.where(*rows_between(connection, numbers, since, until))):
                return decoded(rows, numbers)
        return read_between(connection, numbers, since, until)
