"""Maintenance windows: hours in which a sensor or a station raises nothing and teaches nothing."""

from datetime import datetime
from operator import itemgetter
from typing import Literal, Self

import sqlalchemy as sa
from pydantic import Field, model_validator

from rwis.detection.verdicts import OperatorAction
from rwis.errors import InputError, NotFoundError
from rwis.services.acts import DoneAt, act_hour
from rwis.services.context import Context
from rwis.services.queries import Described, Given, Moment, Name, Note, Page, Paged, Places, cut
from rwis.services.sensors import sensor_row
from rwis.services.stations import station_row
from rwis.store import windows
from rwis.store.actions import add_order, end_order
from rwis.weather.sensors import sensor_id


class NewWindow(Given):
    """For either a sensor or a whole station. It covers every hour that it touches."""

    sensor: Name | None = None
    station: Name | None = None
    start: Moment | None = None
    """By default now."""
    end: Moment | None = None
    hours: int | None = Field(None, ge=1, le=24 * 366)
    """In place of `end`. With neither, the window lasts until someone ends it."""
    note: Note | None = None

    @model_validator(mode="after")
    def _one_of_each(self) -> Self:
        if (self.sensor is None) == (self.station is None):
            raise ValueError("give either sensor or station")
        if self.end and self.hours:
            raise ValueError("give end or hours, not both")
        return self


class Ending(Given):
    at: DoneAt = None


class Window(Described):
    id: int
    station: str
    sensor: str | None
    """Null for the whole station."""
    state: Literal["planned", "active", "ended", "cancelled"]
    """One that was ended before its first hour is `cancelled`."""
    start: datetime
    end: datetime | None
    """The last hour that it covers."""
    note: str | None
    created_by: str | None
    created_at: datetime


class WindowQuery(Places, Paged):
    past: bool = False
    """Also the windows that are over."""


def add_window(context: Context, new: NewWindow) -> Window:
    if new.sensor is None:
        station, column = station_row(context, new.station or "")["id"], None
    else:
        station, column = itemgetter("station", "column")(sensor_row(context, new.sensor))
    start = context.hour_of(new.start or context.now)
    last = context.hour_of(new.end) if new.end else start + new.hours if new.hours else None
    if last is not None and last < start:
        raise InputError("The window ends before it starts.")
    order = OperatorAction("maintenance", station, column, start, None if last is None else last + 1)
    return get_window(context, add_order(context.connection, order, context.actor, new.note))


def end_window(context: Context, window: int, ending: Ending) -> Window:
    """It still covers the hour in which it ends. One that had not begun is cancelled."""
    get_window(context, window)
    end_order(context.connection, window, act_hour(context, ending.at))
    return get_window(context, window)


def get_window(context: Context, window: int) -> Window:
    row = windows.find_window(context.connection, window)
    if row is None:
        raise NotFoundError(f"There is no maintenance window {window}.")
    return _shown(context, row)


def list_windows(context: Context, query: WindowQuery) -> Page[Window]:
    """Newest first."""
    found = windows.find_windows(
        context.connection,
        query.selection(),
        not_over_at=None if query.past else context.hour,
        before_id=query.place,
        limit=query.limit + 1,
    )
    rows, cursor = cut(found, query.limit, itemgetter("id"))
    return Page(items=[_shown(context, row) for row in rows], next_cursor=cursor)


def _shown(context: Context, row: sa.RowMapping) -> Window:
    start, stop = row["start"], row["stop"]
    over = row["ended_at"] or (stop is not None and stop <= context.hour)
    return Window(
        id=row["id"],
        station=row["station"],
        sensor=row["column"] and sensor_id(row["station"], row["column"]),
        state="cancelled"
        if stop == start
        else "ended"
        if over
        else "planned"
        if start > context.hour
        else "active",
        start=context.time(start),
        end=None if stop is None else context.time(max(start, stop - 1)),
        note=row["note"],
        created_by=row["actor"],
        created_at=context.time(row["created_at"]),
    )
