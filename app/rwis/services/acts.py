"""From which hour a repair, a replacement or the end of maintenance counts."""

from datetime import datetime
from typing import Annotated

from pydantic import Field

from rwis.errors import InputError
from rwis.services.context import Context
from rwis.services.queries import Moment
from rwis.store.scoring import position

DoneAt = Annotated[
    Moment | None,
    Field(
        description="When it was done; by default now. "
        "A time further back than `rescore_hours` counts from the start of those hours."
    ),
]


def act_hour(context: Context, at: datetime | None = None) -> int:
    """The first hour that can hold no reading from before the act, however far scoring has come."""
    own = context.hour_of(at or context.now)
    if own > context.hour:
        raise InputError("That time is in the future. Record it once it is done.")
    scored = position(context.connection)
    if scored.stop is None:
        return own + 1
    # The engine would never meet an action in an hour that is not scored again.
    return int(max(own + 1, scored.start, scored.stop - context.settings.rescore_hours))
