"""When an instrument was replaced: as a whole in the register, or one sensor at a time."""

from datetime import datetime
from typing import NamedTuple

from rwis.services.context import Context
from rwis.store import register
from rwis.store.actions import actions_since
from rwis.weather.grid import time_of
from rwis.weather.instruments import instrument_of


class Replaced(NamedTuple):
    at: datetime
    column: str | None
    """None for the whole instrument."""
    actor: str | None
    note: str | None


def replacements(context: Context, station: str, instrument: str) -> list[Replaced]:
    whole = [row for row in register.log_of(context.connection, station, instrument) if row.replaced]
    # Replacing an instrument also tells the engine of each of its sensors.
    told = {row.hour for row in whole}
    return [Replaced(row.at, None, row.actor, row.note) for row in whole] + [
        Replaced(min(row.created_at, time_of(row.start)), row.column, row.actor, row.note)
        for row in actions_since(context.connection, ["replaced"], 0, station)
        if row.column and instrument_of(row.column) == instrument and row.start not in told
    ]
