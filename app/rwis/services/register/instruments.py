"""The register: each instrument's make, serial number and dates, and its replacement."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import cache
from typing import Annotated, Any

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import AfterValidator, Field, TypeAdapter

from rwis.errors import NotFoundError
from rwis.services import incident_actions
from rwis.services.actions import Replacement, replace_sensor
from rwis.services.acts import act_hour
from rwis.services.context import Context
from rwis.services.incidents import IncidentFilter, InstrumentName, find_incidents
from rwis.services.queries import Described, Given, Name, Page, PagedById, Places, cut
from rwis.store import dialect, register, sensor_lists
from rwis.store.frames import listed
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


_INSTRUMENTS = TypeAdapter(list[Instrument])
_OF_STATION = {"station_name": "name", "district": "district", "route": "route", "milepost": "milepost"}
_FEW_STATIONS = 500
"""So many are quicker to ask for by name than all that the filter matches."""


class InstrumentFilter(Places):
    instrument: list[InstrumentName] = Field([])
    serial: list[Name] = Field([])
    overdue: bool | None = None


class InstrumentQuery(InstrumentFilter, PagedById):
    pass


@dataclass(frozen=True)
class Instruments:
    """In order of id. Only those that are asked for are described."""

    context: Context
    places: Selection
    ids: pa.Array

    def __len__(self) -> int:
        return len(self.ids)

    def __iter__(self) -> Iterator[Instrument]:
        return iter(self[:])

    def __getitem__(self, part: slice) -> list[Instrument]:
        return _INSTRUMENTS.validate_python(self.records(part))

    def records(self, part: slice) -> Iterator[dict[str, Any]]:
        """The fields of each `Instrument`."""
        connection, keys = self.context.connection, [split_id(one) for one in self.ids[part].to_pylist()]
        named = sorted({station for station, _ in keys})
        places = Selection({"station": named}) if len(named) <= _FEW_STATIONS else self.places
        facts = sensor_lists.station_facts(connection, places, ("id", *_OF_STATION.values()))
        stations = {
            id: dict(zip(_OF_STATION, cells, strict=True))
            for id, *cells in zip(*map(listed, facts.columns), strict=True)
        }
        records = {tuple(row[:2]): row[2:] for row in register.find_records(connection, places)}
        carried, instrument, label = defaultdict(list), cache(instrument_of), cache(instrument_label)
        for station, column in zip(
            *map(listed, register.fitted_sensors(connection, places).columns), strict=True
        ):
            carried[station, instrument(column)].append(sensor_id(station, column))
        today, blank = self.context.time(self.context.now).date(), (None,) * len(FACTS)
        for station, name in keys:
            record = dict(zip(FACTS, records.get((station, name), blank), strict=True))
            yield {
                "id": sensor_id(station, name),
                "station": station,
                **stations[station],
                "instrument": name,
                "label": label(name),
                "sensors": sorted(carried[station, name]),
                **record,
                "overdue": (record["calibration_due"] or date.max) <= today,
            }


def list_instruments(context: Context, query: InstrumentQuery) -> Page[Instrument]:
    found = find_instruments(context, query)
    later = replace(found, ids=found.ids.filter(pc.greater(found.ids, query.cursor or "")))
    items, cursor = cut(later[: query.limit + 1], query.limit, lambda one: one.id)
    return Page(items=list(items), next_cursor=cursor)


def find_instruments(context: Context, query: InstrumentFilter) -> Instruments:
    """Of monitored stations: each logger, what has reported, and what has a record."""
    connection, today = context.connection, context.time(context.now).date()
    places = Selection({**query.selection("instrument", "serial").any_of, "station_kind": ["rwis"]}, query.q)

    def ids(table: pa.Table) -> pa.Array:
        if query.instrument:
            table = table.filter(pc.is_in(table["instrument"], pa.array(query.instrument)))
        return pc.binary_join_element_wise(table["station"], table["instrument"], ".").combine_chunks()

    if query.serial:
        found = ids(
            register.recorded(connection, Selection({**places.any_of, "serial": query.serial}, query.q))
        )
    else:
        sensors = register.fitted_sensors(connection, places)
        columns = sensors["column"].combine_chunks().dictionary_encode()
        names = pa.array([instrument_of(column) for column in columns.dictionary.to_pylist()], pa.string())
        loggers = sensor_lists.station_facts(connection, places, ["id"])["id"]
        tables = (
            register.recorded(connection, places),
            pa.table({"station": sensors["station"], "instrument": names.take(columns.indices)}),
            pa.table({"station": loggers, "instrument": pa.repeat(LOGGER, len(loggers))}),
        )
        found = ids(pa.concat_tables(tables)).unique()
    if query.overdue is not None:
        overdue = pc.is_in(found, ids(register.recorded(connection, places, today)))
        found = found.filter(pc.equal(overdue, query.overdue))
    return Instruments(context, places, found.sort())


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
