"""The report.html of `rwis check`: one file that needs no server and no network."""

import base64
import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from rwis.detection.alerts import briefing
from rwis.detection.alerts.ledger import Entry, by_harm
from rwis.detection.coverage import Gap, unchecked_share
from rwis.detection.verdicts import STATUSES, WHY, Alert, Verdicts, VerdictSource, last_hour
from rwis.weather.grid import time_of
from rwis.weather.sensors import Mask
from rwis.weather.stations import station_table
from rwis.weather.units import UnitSystem
from rwis.web.plots import Shade, Trace, hours_around, plot_data
from rwis.web.rendering import STATIC, render

MOST_LISTED = 2000
"""Incidents, the worst first. incidents.csv holds them all."""
_PLOTTED_POINTS = 400_000
"""In all plots together, which bounds the file at a few megabytes."""
_LEAST_HOURS = 7 * 24
_NEIGHBOURS = 3
_STYLES = ("vendor/uplot/uPlot.min.css", "vendor/leaflet/leaflet.css", "base.css", "parts.css")
_SCRIPTS = ("vendor/uplot/uPlot.iife.min.js", "vendor/leaflet/leaflet.js", "plot.js", "map.js", "check.js")
_LICENCES = ("vendor/uplot/LICENSE", "vendor/leaflet/LICENSE")


def write_check_report(
    path: Path,
    verdicts: VerdictSource,
    entries: Sequence[Entry],
    gaps: Sequence[Gap],
    neighbours: Mapping[str, Sequence[str]],
    stations: pd.DataFrame,
    units: UnitSystem,
    zone: ZoneInfo,
) -> None:
    scored, latest = verdicts.hours, last_hour(verdicts)
    sites, incidents = _sites(stations, latest), by_harm(entries)
    listed = [entry.name for entry in incidents[:MOST_LISTED]]
    groups: dict[str | None, list[Entry]] = {queue: [] for queue in ("outage", "truck", "desk", "look", None)}
    for entry in incidents:
        groups[entry.latest.queue].append(entry)
    most = max(_PLOTTED_POINTS // max(len(listed), 1), _LEAST_HOURS)
    shades = defaultdict(list)
    for alert in (alert for entry in entries for alert in entry.incident.alerts):
        shades[alert.sensor].append(Shade(alert.started_at, alert.cleared_at, alert.kind, alert.status))

    def plot(alert: Alert) -> dict[str, Any] | None:
        hours = hours_around(alert.started_at, alert.cleared_at, scored, _LEAST_HOURS, len(scored))
        best = neighbours.get(alert.sensor, ())[:_NEIGHBOURS]
        shown = verdicts.part([alert.sensor, *best], hours)
        trace = Trace.of(shown, alert.sensor)
        others = [other for one in best if (other := Trace.of(shown, one))]
        return plot_data(trace, others, shades[alert.sensor], units, zone, most) if trace else None

    monitored = np.array([sites[station]["kind"] == "rwis" for station in verdicts.sensors.stations], bool)
    last = latest.status[monitored & (latest.why[:, -1] != WHY["unknown"]), -1]
    styles, scripts = _inlined(_STYLES), _inlined(_SCRIPTS)
    page = render(
        "check.html",
        styles=styles,
        scripts=scripts,
        policy=f"default-src 'none'; img-src data:; style-src {_hash(styles)}; script-src {_hash(scripts)}",
        licences=_inlined(_LICENCES),
        scored=scored,
        zone=zone,
        sensors=len(verdicts.sensors),
        counts=dict(zip(STATUSES, np.bincount(last, minlength=len(STATUSES)).tolist(), strict=True)),
        sites=sites,
        places=_places(sites, _marks(latest, monitored, incidents)),
        groups=groups,
        total=len(incidents),
        listed=set(listed),
        first=next(iter(listed), None),
        gaps=gaps,
        unchecked=unchecked_share(verdicts),
        plot=plot,
        time=lambda hour: time_of(hour).astimezone(zone),
        briefing=briefing,
        units=units,
    )
    path.write_text(page, "utf-8")


def _sites(stations: pd.DataFrame, verdicts: Verdicts) -> dict[str, dict[Any, Any]]:
    """The facts of each station that was checked, with None for the unknown."""
    checked = verdicts.sensors.stations
    table = station_table(stations, checked)
    table = table[table["station"].isin(checked)]
    return {row["station"]: row for row in table.astype(object).where(table.notna(), None).to_dict("records")}


def _marks(verdicts: Verdicts, monitored: Mask, incidents: Sequence[Entry]) -> dict[str, str]:
    """How each monitored station stands at the last hour: as its worst open incident, if it has one."""
    stations = np.array(verdicts.sensors.stations, object)
    sound = monitored & (verdicts.status[:, -1] == STATUSES.index("ok"))
    unclosed = [entry.latest for entry in reversed(incidents) if entry.latest.cleared_at is None]
    worst = {station: spell.status for spell in unclosed for station in spell.stations}
    return dict.fromkeys(stations[monitored], "unchecked") | dict.fromkeys(stations[sound], "ok") | worst


def _places(sites: Mapping[str, Mapping[str, Any]], marks: Mapping[str, str]) -> list[tuple[Any, ...]]:
    """As static/map.js takes them."""
    return [
        (
            id,
            marks.get(id, "reference"),
            *(site[fact] for fact in ("name", "lat", "lon", "route", "milepost")),
        )
        for id, site in sites.items()
        if site["lat"] is not None and site["lon"] is not None
    ]


def _inlined(names: Sequence[str]) -> str:
    return "\n".join((STATIC / name).read_text("utf-8") for name in names)


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
