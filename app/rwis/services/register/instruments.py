"""The register: each instrument's make, serial number and dates, and its replacement."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import date, datetime
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from rwis.errors import NotFoundError
from rwis.services import incident_actions
from rwis.services.actions import Replacement, replace_sensor
from rwis.services.acts import act_hour
from rwis.services.context import Context
from rwis.services.incidents import IncidentFilter, InstrumentName, find_incidents
from rwis.services.queries import Described, Given, Name, Page, PagedById, Places, cut
from rwis.store import dialect, register, sensor_lists
from rwis.store.register import FACTS
from rwis.store.selection import Selection
from rwis.weather.instruments import LOGGER, instrument_label, instrument_of
from rwis.weather.sensors import sensor_id, split_id

Text = Annotated[Name, AfterValidator(lambda text: text.strip() or None)]
Date = Annotated[date, Field(ge=date(1950, 1, 1), le=date(2200, 1, 1))]


class Record(Given):
    """What is left out stays as it is, and a null removes it."""

    make: Text | None = None
    model: Text | None = None
    serial: Text | None = None
    installed: Date | None = None
    calibration_due: Date | None = None


class NewInstrument(Replacement):
    """Make and model stay unless they are given. The old serial number and due date go."""

    make: Text | None = None
    model: Text | None = None
    serial: Text | None = None
    calibration_due: Date | None = None


class Instrument(Described):
    id: str
    station: str
    station_name: str | None
    district: str | None
    route: str | None
    milepost: float | None
    instrument: str
    """Such as `probe`, `pavement_2` or `logger`."""
    label: str
    sensors: list[str]
    make: str | None = None
    model: str | None = None
    serial: str | None = None
    installed: date | None = None
    calibration_due: date | None = None
    overdue: bool
    """Its calibration's due date has come."""


class InstrumentFilter(Places):
    instrument: list[InstrumentName] = Field([])
    serial: list[Name] = Field([])
    overdue: bool | None = None


class InstrumentQuery(InstrumentFilter, PagedById):
    pass


def list_instruments(context: Context, query: InstrumentQuery) -> Page[Instrument]:
    later = [one for one in find_instruments(context, query) if one.id > (query.cursor or "")]
    items, cursor = cut(later, query.limit, lambda one: one.id)
    return Page(items=list(items), next_cursor=cursor)


def find_instruments(context: Context, query: InstrumentFilter) -> list[Instrument]:
    """Of monitored stations, in order of id: each logger, what has reported, and what has a record."""
    places = Selection({**query.selection("instrument", "serial").any_of, "station_kind": ["rwis"]}, query.q)
    stations = {row["id"]: row for row in sensor_lists.find_stations(context.connection, places)}
    records = {
        (row.station, row.instrument): row for row in register.find_records(context.connection, places)
    }
    carried: dict[tuple[str, str], list[str]] = defaultdict(list)
    for sensor in register.fitted_sensors(context.connection, places):
        carried[sensor.station, instrument_of(sensor.column)].append(sensor.id)
    today, found = context.time(context.now).date(), []
    for station, name in {*records, *carried, *((station, LOGGER) for station in stations)}:
        record, place = records.get((station, name)), stations[station]
        one = Instrument(
            id=sensor_id(station, name),
            station=station,
            station_name=place["name"],
            **{fact: place[fact] for fact in ("district", "route", "milepost")},
            instrument=name,
            label=instrument_label(name),
            sensors=carried[station, name],
            **{fact: getattr(record, fact, None) for fact in FACTS},
            overdue=bool(record and record.calibration_due and record.calibration_due <= today),
        )
        wanted = name in (query.instrument or [name]) and (not query.serial or one.serial in query.serial)
        if wanted and query.overdue in (None, one.overdue):
            found.append(one)
    return sorted(found, key=lambda one: one.id)


def get_instrument(context: Context, instrument: str) -> Instrument:
    query = InstrumentFilter.model_construct(station=[split_id(instrument)[0]])
    for one in find_instruments(context, query):
        if one.id == instrument:
            return one
    raise NotFoundError(f"There is no instrument {instrument!r}. An id is like MN065.probe.")


def edit_instrument(context: Context, instrument: str, record: Record) -> None:
    one = get_instrument(context, instrument)
    change_records(context, {(one.station, one.instrument): record.model_dump(exclude_unset=True)})


def replace_instrument(context: Context, instrument: str, new: NewInstrument) -> None:
    """Its incidents are resolved, and its sensors start afresh."""
    one = get_instrument(context, instrument)
    at = context.now if new.at is None else new.at.replace(tzinfo=new.at.tzinfo or context.zone)
    unclosed = IncidentFilter(station=[one.station], instrument=[one.instrument])
    for incident in find_incidents(context, unclosed):
        if incident.row.family in ("readings", "silence") and incident.row.raised_at <= context.hour_of(at):
            closing = incident_actions.IncidentRepair(
                note=f"Replaced. {new.note or ''}".strip()[:4000], at=at
            )
            incident_actions.resolve(context, incident.row.id, closing)
    for sensor in one.sensors:
        replace_sensor(context, sensor, Replacement(note=new.note, at=at))
    facts = new.model_dump(include={"make", "model"}, exclude_none=True)
    facts |= {
        "serial": new.serial,
        "calibration_due": new.calibration_due,
        "installed": context.time(at).date(),
    }
    change_records(context, {(one.station, one.instrument): facts}, replaced_at=at, note=new.note)


def change_records(
    context: Context,
    wanted: Mapping[tuple[str, str], Mapping[str, Any]],
    *,
    replaced_at: datetime | None = None,
    note: str | None = None,
) -> int:
    """Set facts by station and instrument, and log what they were. Returns how many records changed."""
    dialect.take_turn(context.connection, "register")
    names = {station for station, _ in wanted}
    places = Selection({"station": list(names)} if len(names) == 1 else {})
    stored = {(row.station, row.instrument): row for row in register.find_records(context.connection, places)}
    records, entries = [], []
    for key, facts in wanted.items():
        before = {fact: getattr(stored.get(key), fact, None) for fact in FACTS}
        changes = {
            fact: [value and str(value) for value in (before[fact], facts[fact])]
            for fact in FACTS
            if fact in facts and facts[fact] != before[fact]
        }
        if changes or replaced_at:
            which = {"station": key[0], "instrument": key[1]}
            records.append(which | before | dict(facts))
            entry = {"at": replaced_at or context.now, "replaced": replaced_at is not None, "note": note}
            hour = replaced_at and act_hour(context, replaced_at)
            entries.append(which | entry | {"hour": hour, "actor": context.actor, "changes": changes})
    register.save_records(context.connection, records)
    register.log_changes(context.connection, entries)
    return len(records)
