"""How each sensor stands now, and what each predictor says of it."""

from datetime import datetime
from operator import itemgetter
from typing import Any, cast

from pydantic import Field

from rwis.detection.verdicts import PREDICTORS, UNCHECKED, Status
from rwis.errors import NotFoundError
from rwis.predictors.choice import PredictorSettings, describe
from rwis.services import alerts
from rwis.services.alerts import Alert
from rwis.services.context import Context
from rwis.services.queries import Described, Page, PagedById, Places, StationKind, VariableName, cut
from rwis.store import job_lists, sensor_lists
from rwis.store.lookup import Row
from rwis.store.selection import Selection
from rwis.weather.sensors import split_id
from rwis.weather.units import display
from rwis.weather.variables import VARIABLES, Variable, column_label

Value = float | str | None

_DEFAULTS = PredictorSettings()
_REASONS = {
    "ok": "The reading passed every check that applies to it.",
    "maintenance": "A maintenance window covers the sensor, so nothing is raised.",
    "retired": "The station is retired.",
    "unscored": "The sensor has not been scored yet.",
    "closed": "Its alert was closed after this reading. The next readings will show whether it works.",
    "damaged": "The live model version cannot be loaded, so the sensor is not fully checked.",
}
_DISTRUSTED = "This reference sensor failed its checks, so it vouches for no other. It raises no alert."


class Sensor(Described):
    id: str
    station: str
    station_name: str | None
    station_kind: StationKind
    column: str
    variable: str
    label: str
    unit: str
    depth: float | None
    """Metres below the surface, where the source says so."""
    status: Status
    reason: str
    as_of: datetime | None
    """The hour of the verdict; null before the first."""
    stale: bool
    """Scoring is overdue, so the status may no longer hold."""
    observed: Value
    expected: Value
    """From other sensors only."""
    low: float | None
    high: float | None
    """`low` and `high` bound what a healthy sensor nearly always reads."""
    detectable_error: float | None
    """The least lasting offset that would be found within a week, nine times in ten. Null if none would."""
    alert: Alert | None
    """The open or acknowledged one."""
    model_version: int | None
    """The version that gave the verdict; null before the first training."""
    simulated: bool


class Predictor(Described):
    model: str | None
    prediction: int | Value = None
    """A value, a category, or a temperature class: 4 is usual for the place and hour, 0 is
    the coldest and 8 the warmest."""
    observed: int | Value = None
    """The reading, in the same terms."""
    deviation: int | float | None = None
    """Observed less predicted. For categories, 0 if they agree and 1 if not."""
    flagged: bool = False
    """This predictor objects to the reading. That alone raises no alert."""
    unit: str | None = None
    reason: str | None = None
    """Why there is no prediction, or no deviation."""


class Predictors(Described):
    regression: Predictor
    classification: Predictor
    hmm: Predictor


class Neighbour(Described):
    sensor: str
    station: str
    kind: StationKind


class SensorStatus(Sensor):
    predictors: Predictors
    neighbours: list[Neighbour]
    """The sensors it is compared with, best first."""


class SensorQuery(Places, PagedById):
    station_kind: list[StationKind] = Field([])
    variable: list[VariableName] = Field([])
    status: list[Status] = Field([])
    fitted: bool | None = None
    """False for the sensors that have only ever sent a placeholder, and true for the rest."""


def sensor_status(context: Context, sensor: str) -> SensorStatus:
    row = sensor_row(context, sensor)
    facts = _facts(context, row)
    facts["neighbours"] = _neighbours(context, row["neighbours"] or [])
    variable = VARIABLES[row["variable"]]
    models = describe(_predictor_settings(context, row["version"]), variable.name)
    facts["predictors"] = {
        family: _predictor(context, row, variable, family, model) for family, model in models.items()
    }
    return SensorStatus.model_validate(facts)


def list_sensors(context: Context, query: SensorQuery) -> Page[Sensor]:
    """In order of id."""
    any_of = dict(query.selection("status").any_of)
    if query.status:
        any_of["standing"] = [*query.status, *(sensor_lists.OVERRULED if "unchecked" in query.status else ())]
    if query.fitted is not None:
        any_of["fitted"] = [int(query.fitted)]
    found = sensor_lists.find_sensors(
        context.connection,
        Selection(any_of, query.q),
        context.hour,
        after=query.cursor,
        limit=query.limit + 1,
    )
    rows, cursor = cut(found, query.limit, itemgetter("id"))
    items = [Sensor.model_validate(_facts(context, row)) for row in rows]
    return Page(items=items, next_cursor=cursor)


def sensor_row(context: Context, sensor: str) -> Row:
    row = sensor_lists.find_sensor(context.connection, sensor, context.hour)
    if row is None:
        raise NotFoundError(
            f"There is no sensor {sensor!r}. An id is like MN065.air_temp; /sensors lists them."
        )
    return row


def status_of(standing: str) -> Status:
    return "unchecked" if standing in sensor_lists.OVERRULED else cast(Status, standing)


def _facts(context: Context, row: Row) -> dict[str, Any]:
    variable, standing = VARIABLES[row["variable"]], row["standing"]
    stored = sensor_lists.alert_in(row)
    alert = alerts.shown(context, stored) if stored else None
    if standing in _REASONS:
        reason = _REASONS[standing]
    elif standing == "unchecked":
        reason = UNCHECKED[row["why"]]
    else:
        reason = alert.reason if alert else _DISTRUSTED
    return {
        "id": row["id"],
        "station": row["station"],
        "station_name": row["station_name"],
        "station_kind": row["station_kind"],
        "column": row["column"],
        "variable": variable.name,
        "label": column_label(row["column"]),
        "unit": display(variable, context.units).unit,
        "depth": row["depth"],
        "status": status_of(standing),
        "reason": reason,
        "as_of": context.time(row["hour"]),
        "stale": context.overdue(row["hour"]),
        "observed": context.value(variable, row["observed"]),
        "expected": context.value(variable, row["expected"]),
        "low": context.number(variable, row["low"]),
        "high": context.number(variable, row["high"]),
        "detectable_error": row["detectable_error"] and context.difference(variable, row["detectable_error"]),
        "alert": alert,
        "model_version": row["version"],
        "simulated": context.service.simulated,
    }


def _neighbours(context: Context, ids: list[str]) -> list[dict[str, str]]:
    stations = [split_id(one)[0] for one in ids]
    kinds = sensor_lists.station_kinds(context.connection, stations)
    return [
        {"sensor": one, "station": station, "kind": kinds[station]}
        for one, station in zip(ids, stations, strict=True)
    ]


def _predictor_settings(context: Context, version: int | None) -> PredictorSettings:
    """Those that the version was trained with, which may not be today's."""
    if version is None:
        return context.settings.detection.predictors
    known = context.service.predictors
    if version not in known:
        row = job_lists.find_version(context.connection, version)
        known[version] = PredictorSettings.model_validate(row["settings"]["predictors"] if row else {})
    return known[version]


def _predictor(
    context: Context, row: Row, variable: Variable, family: str, model: str | None
) -> dict[str, Any]:
    if model is None:
        if describe(_DEFAULTS, variable.name)[family]:
            return {"model": None, "reason": f"The settings turn it off for {variable.label}."}
        return {"model": None, "reason": f"It does not apply to {variable.label}."}
    predicted = row[family]
    if predicted is None:
        return {"model": model, "reason": _why_not(row)}
    observed = row["observed" if family == "regression" else "observed_class"]
    facts: dict[str, Any] = {"model": model, "flagged": bool(row["flagged"] >> PREDICTORS.index(family) & 1)}
    if family == "regression" or variable.classes:
        facts["prediction"] = context.value(variable, predicted)
        facts["observed"] = context.value(variable, observed)
        facts["unit"] = display(variable, context.units).unit
    else:
        facts |= {"prediction": round(predicted), "observed": observed and round(observed), "unit": "class"}
    if observed is None:
        facts["reason"] = "There is no usable reading of this hour to compare it with."
    elif variable.classes:
        facts["deviation"] = int(observed != predicted)
    elif family != "regression":
        facts["deviation"] = round(observed - predicted)
    else:
        apart = observed - predicted
        facts["deviation"] = context.difference(
            variable, (apart + 180) % 360 - 180 if variable.method == "angle" else apart
        )
    return facts


def _why_not(row: Row) -> str:
    if row["hour"] is None:
        return _REASONS["unscored"]
    if row["version"] is None:
        return "No trained model was live at this hour."
    if not row["neighbours"]:
        return "The sensor has no neighbours to predict it from."
    return "The sensor or its neighbours had too few trusted readings, in training or around this hour."
