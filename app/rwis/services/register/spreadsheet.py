"""The register as a spreadsheet, out and in."""

from codecs import BOM_UTF8

from pydantic import TypeAdapter, ValidationError

from rwis.errors import InputError
from rwis.services.context import Context
from rwis.services.exports import csv_columns
from rwis.services.incidents import InstrumentName
from rwis.services.queries import Described
from rwis.services.register.instruments import InstrumentFilter, Record, change_records, find_instruments
from rwis.sources.mapping import Shape
from rwis.sources.register import read_register
from rwis.store import sensor_lists
from rwis.store.register import FACTS
from rwis.store.renames import current_ids
from rwis.store.selection import Selection
from rwis.weather.instruments import INSTRUMENTS

_COLUMNS = ("station", "instrument", *FACTS, "station_name", "district", "route", "milepost")
_INSTRUMENT = TypeAdapter[str](InstrumentName)


class Imported(Described):
    changed: int
    unchanged: int
    unused: list[str]
    """Columns that were not read."""


def export_register(context: Context, query: InstrumentFilter) -> bytes:
    records = list(find_instruments(context, query).records(slice(None)))
    return BOM_UTF8 + csv_columns({name: [one[name] for one in records] for name in _COLUMNS}, _COLUMNS)


def import_register(
    context: Context, file: bytes, date_order: str | None = None, shape: Shape | None = None
) -> Imported:
    """All of the file or none of it. An empty cell erases nothing."""
    rows, unused = read_register(file, date_order, shape or Shape())
    monitored = sensor_lists.find_stations(context.connection, Selection({"station_kind": ["rwis"]}))
    stations = {row["id"]: row["id"] for row in monitored}
    stations |= {old: new for old, new in current_ids(context.connection).items() if new in stations}
    wanted: dict[tuple[str, str], dict[str, object]] = {}
    lines: dict[tuple[str, str], int] = {}
    for line, row in rows.items():
        station, name = row.pop("station", ""), row.pop("instrument", "")
        if station not in stations:
            raise InputError(f"Line {line}: there is no monitored station {station!r}. Nothing was imported.")
        try:
            key = stations[station], _INSTRUMENT.validate_python(name.lower().replace(" ", "_"))
        except ValidationError:
            kinds = ", ".join(INSTRUMENTS)
            raise InputError(f"Line {line}: {name!r} is none of {kinds}, nor such as pavement_2.") from None
        try:
            facts = Record.model_validate(row).model_dump(exclude_unset=True)
        except ValidationError as error:
            fault = error.errors()[0]
            raise InputError(f"Line {line}, {fault['loc'][0]}: {fault['msg']}.") from None
        if wanted.setdefault(key, facts) != facts:
            raise InputError(f"Lines {lines[key]} and {line} differ about {'.'.join(key)}; keep one.")
        lines[key] = line
    changed = change_records(context, wanted, note="Imported.")
    return Imported(
        changed=changed, unchanged=len(wanted) - changed, unused=[n for n in unused if n not in _COLUMNS]
    )
