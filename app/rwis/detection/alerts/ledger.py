"""The incidents of a replay, named and ranked, where no database gives them ids."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import get_args

import pandas as pd

from rwis.detection.alerts.incidents import Incident, Spell, group_alerts
from rwis.detection.alerts.priority import Priority, Ranking, exposure, rank
from rwis.detection.verdicts import Alert, VerdictSource
from rwis.weather.grid import time_of
from rwis.weather.stations import station_table


@dataclass(frozen=True)
class Entry:
    name: str
    """Such as `A12.probe@20230114T06`. It comes from how it began, so later hours leave it alone."""
    incident: Incident
    rankings: list[Ranking]
    """One for each spell."""

    @property
    def latest(self) -> Spell:
        return self.incident.latest

    @property
    def ranking(self) -> Ranking:
        return self.rankings[-1]


def ledger(alerts: Iterable[Alert], verdicts: VerdictSource, stations: pd.DataFrame) -> list[Entry]:
    """Oldest first."""
    latitudes = station_table(stations).set_index("station")["lat"].to_dict()
    return [
        Entry(
            _name(incident),
            incident,
            [rank(one, exposure(one, verdicts), latitudes.get(one.stations[0])) for one in incident.spells],
        )
        for incident in group_alerts(alerts, verdicts.hours.stop)
    ]


def by_harm(entries: Iterable[Entry]) -> list[Entry]:
    """Those still open first, then the confirmed ones, the most harmful, and the oldest."""

    def place(entry: Entry) -> tuple[int, ...]:
        spell, ranking = entry.latest, entry.ranking
        later = spell.cleared_at is not None, spell.confirmed_at is None
        return *later, get_args(Priority).index(ranking.priority), -ranking.harm, spell.started_at

    return sorted(entries, key=place)


def _name(incident: Incident) -> str:
    subject, hour = incident.subject, f"{time_of(incident.spells[0].raised_at):%Y%m%dT%H}"
    if subject.family == "outage":
        return f"outage.{subject.key}"
    family = "" if subject.family == "readings" else f".{subject.family}"
    return f"{subject.station}.{subject.instrument}{family}@{hour}"
