"""A station that its vendor renames keeps its history, under the new id."""

from datetime import UTC, datetime

from rwis.errors import ConflictError
from rwis.services.context import Context
from rwis.services.incidents import IncidentFilter, find_incidents
from rwis.services.queries import Given
from rwis.services.station_changes import StationId, retire_station
from rwis.services.stations import StationDetail, get_station, station_row
from rwis.store import dialect, renames, sensor_lists
from rwis.store.alerts import lock_alerts, restamp_stations
from rwis.store.incidents.regroup import regroup
from rwis.store.incidents.trail import Step
from rwis.store.readings import load_readings, save_readings
from rwis.store.selection import Selection
from rwis.store.stations import SAME_PLACE_KM, km_apart

_EVER = datetime(1971, 1, 1, tzinfo=UTC), datetime(2200, 1, 1, tzinfo=UTC)


class NewId(Given):
    id: StationId
    merge: bool = False
    """The feed has already made a station of the new id. Take over its readings, and retire what is left."""


def rename_station(context: Context, station: str, wanted: NewId) -> StationDetail:
    connection, new = context.connection, wanted.id
    dialect.take_turn(connection, "intake")
    renames.interrupt_scoring(connection)
    lock_alerts(connection)
    row = station_row(context, station)
    if new == station:
        return get_station(context, station)
    if (holder := renames.current_ids(connection).get(new, station)) != station:
        raise ConflictError(f"{new} is a former id of station {holder}.")
    displaced = None
    for other in sensor_lists.find_stations(connection, Selection({"station": [new]})):
        if (km := km_apart(dict(row), dict(other))) > SAME_PLACE_KM:
            raise ConflictError(
                f"Station {new} is {km:,.0f} km from {station}. If one has moved, move it first."
            )
        if not wanted.merge:
            raise ConflictError(
                f"There is a station {new} already. If it is {station} under its new id, merge them: "
                "its readings then join that history, which cannot be undone."
            )
        displaced = f"{new} (merged {other['number']})"
        later = load_readings(connection, *_EVER, [new])
        retire_station(context, new)
        renames.delete_history(connection, other["number"])
        renames.change_id(connection, new, displaced)
        save_readings(connection, later.assign(station=station))
        if other["source"]:
            renames.change_source(connection, station, other["source"])
    renames.change_id(connection, station, new)
    renames.record_rename(connection, station, new, displaced, context.actor)
    names = [new, *filter(None, [displaced])]
    restamp_stations(connection, names)
    for one in find_incidents(context, IncidentFilter(station=[new])):
        regroup(
            connection, act=Step(one.row.id, "changed", None, context.actor, f"The station is now {new}.")
        )
    return get_station(context, new)
