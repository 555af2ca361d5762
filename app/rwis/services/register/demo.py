"""A made-up register and a few weeks of work on it, for the demo's simulated network."""

from dataclasses import replace
from datetime import timedelta

import numpy as np

from rwis.services import incident_actions, maintenance
from rwis.services.context import Context
from rwis.services.incident_actions import NewIncident
from rwis.services.incidents import IncidentFilter, find_incidents
from rwis.services.register.field_checks import NewFieldCheck, record_check
from rwis.services.register.instruments import (
    InstrumentFilter,
    change_records,
    find_instruments,
)
from rwis.services.sensors import sensor_status
from rwis.weather.instruments import instrument_kind


def fill_register(context: Context) -> None:
    """Leaves the simulated faults as they are, for the visitor to work on."""
    rng, today = np.random.default_rng(0), context.time(context.now).date()
    instruments = find_instruments(context, InstrumentFilter())
    change_records(
        replace(context, now=context.now - timedelta(days=30)),
        {
            (one.station, one.instrument): {
                "make": "Simulated",
                "model": f"{instrument_kind(one.instrument)[:3].upper()}-100",
                "serial": f"SIM-{number:04}",
                "installed": today - timedelta(int(rng.integers(200, 3000))),
                "calibration_due": today + timedelta(int(rng.integers(-15, 400))),
            }
            for number, one in enumerate(instruments, 1)
        },
    )
    troubled = {one.row.station for one in find_incidents(context, IncidentFilter())}
    visited, leaning, *_ = (
        one for one in instruments if one.instrument == "probe" and one.station not in troubled
    )
    start = context.now - timedelta(days=5)
    new = {"serial": "SIM-9001", "installed": start.date(), "calibration_due": today + timedelta(360)}
    change_records(
        context, {(visited.station, "probe"): new}, replaced_at=start, note="Swapped for calibration."
    )
    window = maintenance.NewWindow(station=visited.station, start=start, hours=3, note="Autumn service.")
    maintenance.add_window(context, window)
    air = sensor_status(context, f"{visited.station}.air_temp")
    if isinstance(air.observed, float):
        check = NewFieldCheck(sensor=air.id, reference=round(air.observed + 0.2, 1), observed=air.observed)
        record_check(context, check)
    fault = NewIncident(
        station=leaning.station, note="The mast leans after a plough struck it.", severity="low"
    )
    incident = int(incident_actions.report_fault(context, fault).id)
    incident_actions.acknowledge(context, incident, incident_actions.IncidentRemark())
