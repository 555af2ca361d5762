"""Bring the stored incidents in line with the alerts, in the transaction that changed them.

Only the stations and outages that something happened to are grouped again. Each group then takes the id of
the stored incident that held its alerts, so notes and work orders stay with the fault.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from itertools import groupby
from typing import Any

import sqlalchemy as sa

from rwis.detection.alerts.incidents import REOPEN_HOURS, WHOLE_STATION, group_alerts
from rwis.detection.alerts.priority import RECENT_HOURS, Exposure, exposure, weather_stations
from rwis.detection.verdicts import OperatorAction
from rwis.store import dialect
from rwis.store.actions import add_order
from rwis.store.alerts import UNCLOSED, assign_alerts, change_alert, lock_alerts
from rwis.store.incidents.members import Member, assign_reports, load_alerts, load_reports, members_of
from rwis.store.incidents.summary import summarise
from rwis.store.incidents.trail import Step, acts_on_alerts, add_steps, turns
from rwis.store.scoring import next_hour
from rwis.store.tables import alert_sequence, alert_trail, alerts, fault_reports, incidents, stations
from rwis.store.verdicts import load_verdicts
from rwis.weather.grid import time_of
from rwis.weather.instruments import LOGGER

_NEWSWORTHY = ("instrument", "column", "kind", "priority", "stations")
"""A change in these joins the trail."""
_HOURLY = ("near_freezing", "wrong_side_hours", "harm", "grounds")
"""These move with the weather, and pollers are not woken for them."""
_HOURS_PER_LOAD = 14 * 24


def regroup(
    connection: sa.Connection,
    *,
    scored_from: int | None = None,
    act: Step | None = None,
    also: Collection[int] = (),
    announce: bool = True,
) -> list[Step]:
    """Call it after changing alerts or reports. Returns the steps that joined the trails.

    `scored_from` is the first of the hours just scored: every open incident is then ranked afresh.
    `act` is what a person did to an incident, and `also` names others whose reports or rows were changed.
    """
    lock_alerts(connection)
    marks = connection.execute(alert_sequence.select()).one()
    touched = {*also, *([act.incident] if act else ())}
    grouping = _Regrouping(connection, marks.grouped_sequence, touched, scored_from)
    if scored_from is not None and grouping.close_repaired(scored_from):
        grouping = _Regrouping(connection, marks.grouped_sequence, touched, scored_from)
    findings = grouping.save()
    acts = acts_on_alerts(connection, marks.grouped_trail)
    if act:
        same = (act.incident, act.actor, act.action)
        acts = [step for step in acts if (step.incident, step.actor, step.action) != same] + [act]
    steps = _in_order(findings, acts)
    add_steps(connection, steps, announce=announce)
    newest = sa.select(sa.func.coalesce(sa.func.max(alert_trail.c.id), 0)).scalar_subquery()
    connection.execute(
        alert_sequence.update().values(grouped_sequence=alert_sequence.c.last, grouped_trail=newest)
    )
    return steps


def change_incident(connection: sa.Connection, number: int, **columns: Any) -> None:
    """Set what a person decided. `regroup` must follow, with the act."""
    connection.execute(incidents.update().where(incidents.c.id == number).values(columns))


class _Regrouping:
    def __init__(
        self, connection: sa.Connection, grouped: int, touched: set[int], scored_from: int | None
    ) -> None:
        self.connection, self.scored_from, self.hour = connection, scored_from, next_hour(connection)
        changed = [
            *load_alerts(connection, alerts.c.sequence > grouped),
            *load_reports(connection, fault_reports.c.incident.is_(None)),
        ]
        self.touched = touched | {member.incident for member in changed if member.incident}
        self.rows, held = self._within_reach(changed)
        self.held = {number: own for number, own in held.items() if self.rows[number].state != "dismissed"}
        members = [member for member in changed if member.incident is None]
        for number, own in held.items():
            # What was dismissed was no fault, so nothing that follows is its return.
            members += own if number in self.held else [member for member in own if member.unclosed]
        self.members = {id(member.alert): member for member in members}
        # A withdrawn alert stays where it is. One that was never grouped still needs an incident.
        strays = [member.alert for member in members if member.withdrawn and member.incident is None]
        self.groups = [
            *group_alerts((member.alert for member in members if not member.withdrawn), self.hour),
            *group_alerts(strays, self.hour),
        ]

    def _within_reach(
        self, changed: Sequence[Member]
    ) -> tuple[dict[int, sa.Row[Any]], dict[int, list[Member]]]:
        """The incidents that may have changed and those that bear on them, and the members of each."""
        connection = self.connection
        outages = {member.alert.outage for member in changed if member.alert.outage}
        of_outages = sa.select(alerts.c.incident).where(dialect.among(connection, alerts.c.outage, outages))
        wanted = [dialect.among(connection, incidents.c.id, self.touched), incidents.c.id.in_(of_outages)]
        if self.scored_from is not None:
            wanted.append(incidents.c.state.in_(UNCLOSED))
        rows = {row.id: row for one in wanted for row in connection.execute(incidents.select().where(one))}
        held = members_of(connection, rows)
        # As time passes, an alert that outlasts a logger's fault leaves for its own instrument.
        since = [(one.alert.station, one.alert.raised_at) for one in changed if not one.alert.outage]
        since += [
            (row.station, row.raised_at)
            for row in rows.values()
            if row.family != "outage" and (row.instrument == LOGGER or row.id in self.touched)
        ]
        fresh = dict(rows)
        while since or fresh:
            # Why these are not the logger's shows only beside the logger's incident of that time.
            since += [
                (row.station, member.alert.raised_at)
                for row in fresh.values()
                for member in held[row.id]
                if row.instrument != LOGGER and member.alert.cause in WHOLE_STATION
            ]
            fresh = {row.id: row for row in self._lasting(since) if row.id not in rows}
            rows |= fresh
            held |= members_of(connection, fresh)
            since = []
        return rows, held

    def _lasting(self, since: list[tuple[str, int]]) -> list[sa.Row[Any]]:
        """The incidents that an alert raised at one of these stations and hours could join or reopen."""
        reach = {station: hour - REOPEN_HOURS for station, hour in sorted(since, reverse=True)}
        query = incidents.select().where(
            dialect.among(self.connection, incidents.c.station, reach),
            incidents.c.family != "outage",
            incidents.c.cleared_at.is_(None) | (incidents.c.cleared_at >= min(reach.values(), default=0)),
        )
        found = self.connection.execute(query) if reach else ()
        return [row for row in found if row.cleared_at is None or row.cleared_at >= reach[row.station]]

    def close_repaired(self, scored_from: int) -> bool:
        """Hours from before a repair may be scored after it. What they raise was put right with the rest."""
        found = False
        for place, number in self._claims().items():
            row = self.rows[number]
            # The engine would never meet an action in an hour that it has left behind.
            if row.outcome != "fixed" or row.cleared_at < scored_from:
                continue
            for alert in self.groups[place].alerts:
                member = self.members[id(alert)]
                if member.unclosed and not member.reported and alert.raised_at < row.cleared_at:
                    repair = OperatorAction("resolved", alert.station, alert.column, row.cleared_at)
                    add_order(self.connection, repair, row.closed_by)
                    closed = {"state": "resolved", "closed_by": row.closed_by, "cleared_at": row.cleared_at}
                    change_alert(self.connection, member.id, "resolved", **closed)
                    found = True
        return found

    def save(self) -> list[Step]:
        claims = self._claims()
        heirs = self._heirs(claims)
        weather = self._weather(claims)
        names = {group.latest.stations[0] for group in self.groups}
        query = sa.select(*stations.c["id", "lat", "retired_at"])
        query = query.where(dialect.among(self.connection, stations.c.id, names))
        places = {row.id: row for row in self.connection.execute(query)}

        summaries, actions = [], []
        for place, group in enumerate(self.groups):
            before = self.rows.get(claims.get(place, 0))
            actions.append(list(turns(before, group.spells)))
            kept = Exposure(before.near_freezing, before.wrong_side_hours) if before else Exposure()
            summaries.append(
                summarise(
                    group,
                    [self.members[id(alert)] for alert in group.latest.alerts],
                    before,
                    [self.rows[number] for number in heirs.get(place, ())],
                    reopened=any(action == "reopened" for action, _ in actions[-1]),
                    weather=weather.get(place, kept),
                    places=places,
                )
            )
        new = [place for place in range(len(self.groups)) if place not in claims]
        numbers = claims | dict(zip(new, self._insert([summaries[place] for place in new]), strict=True))
        self._assign(numbers)

        steps, updates = [], {}
        for place, number in sorted(numbers.items()):
            before, summary = self.rows.get(number), summaries[place]
            for action, hour in actions[place]:
                failed = action == "reopened" and before and summary["failed_repairs"] > before.failed_repairs
                steps.append(Step(number, action, hour, note="The repair did not hold." if failed else None))
            if before:
                updates[number] = summary
                moved = [name for name in _NEWSWORTHY if getattr(before, name) != summary[name]]
                if moved and not actions[place] and summary["state"] in UNCLOSED:
                    steps.append(Step(number, "changed", self.hour - 1, note=_told(moved, summary)))
        self._update(updates)
        gone = {number: numbers[place] for place, merged in heirs.items() for number in merged}
        return steps + self._close_empty(set(self.held) - set(numbers.values()), gone)

    def _claims(self) -> dict[int, int]:
        """By a group's place, the stored incident that it continues: of its instrument, and the oldest."""
        merged = defaultdict(list)
        for row in self.rows.values():
            merged[row.merged_into].append(row)
        bids = []
        for place, group in enumerate(self.groups):
            shares = Counter(self.members[id(alert)].incident for alert in group.alerts)
            for number, share in shares.items():
                if number in self.held:
                    # What was merged by mistake gets its id back.
                    for row in (self.rows[number], *merged[number]):
                        other = row.instrument != group.subject.instrument
                        if row.family == group.subject.family and not (other and row.merged_into):
                            bids.append((other, row.merged_into is not None, row.id, -share, place))
        claims: dict[int, int] = {}
        taken = set()
        for *_, number, _, place in sorted(bids):
            if place not in claims and number not in taken:
                claims[place] = number
                taken.add(number)
        return claims

    def _heirs(self, claims: dict[int, int]) -> dict[int, list[int]]:
        """By a group's place, the incidents that lose their last alerts to it."""
        unclaimed, heirs = set(self.held) - set(claims.values()), defaultdict(list)
        for place, group in enumerate(self.groups):
            for alert in group.alerts:
                if (number := self.members[id(alert)].incident) in unclaimed:
                    unclaimed.remove(number)
                    heirs[place].append(number)
        return heirs

    def _weather(self, claims: dict[int, int]) -> dict[int, Exposure]:
        """For the groups that are new and open, or that were open in the hours just scored."""
        spells = sorted(
            (group.latest.last_hour // _HOURS_PER_LOAD, place, group.latest)
            for place, group in enumerate(self.groups)
            if (place not in claims and group.latest.cleared_at is None)
            or (self.scored_from is not None and group.latest.last_hour + 1 >= self.scored_from)
        )
        found: dict[int, Exposure] = {}
        for _, near in groupby(spells, key=lambda one: one[0]):
            batch = {place: spell for _, place, spell in near}
            hours = [spell.last_hour + 1 for spell in batch.values()]
            names = {name for spell in batch.values() for name in weather_stations(spell)}
            verdicts, _ = load_verdicts(self.connection, names, min(hours) - RECENT_HOURS, max(hours))
            found |= {place: exposure(spell, verdicts) for place, spell in batch.items()}
        return found

    def _assign(self, numbers: dict[int, int]) -> None:
        moved = [
            (member, numbers[place])
            for place, group in enumerate(self.groups)
            for alert in group.alerts
            if (member := self.members[id(alert)]).incident != numbers[place]
        ]
        self.touched |= {number for member, now in moved for number in (member.incident, now) if number}
        assign_alerts(self.connection, {member.id: now for member, now in moved if not member.reported})
        assign_reports(self.connection, {member.id: now for member, now in moved if member.reported})

    def _close_empty(self, numbers: set[int], heir_of: dict[int, int]) -> list[Step]:
        """An incident whose alerts all went to another is merged; one that lost its evidence is withdrawn."""
        steps, updates = [], {}
        for row in (self.rows[number] for number in sorted(numbers)):
            heir = heir_of.get(row.id)
            outcome = "merged" if heir else "withdrawn"
            if heir or row.outcome in (None, "cleared"):
                cleared_at = row.cleared_at or (self.hour if heir else row.raised_at)
                updates[row.id] = {
                    "state": "resolved",
                    "outcome": outcome,
                    "merged_into": heir,
                    "usual_queue": None,
                    "cleared_at": cleared_at,
                }
                steps.append(
                    Step(row.id, outcome, self.hour - 1, note=f"Into incident {heir}." if heir else None)
                )
            if heir:
                earlier = incidents.update().where(incidents.c.merged_into == row.id)
                self.connection.execute(earlier.values(merged_into=heir))
        self._update(updates)
        self._update({number: {} for number in self.touched & set(self.rows)})
        return steps

    def _insert(self, summaries: list[dict[str, Any]]) -> list[int]:
        if not summaries:
            return []
        insert = incidents.insert().returning(incidents.c.id, sort_by_parameter_order=True)
        return list(self.connection.scalars(insert, self._stamped(summaries)))

    def _update(self, summaries: dict[int, dict[str, Any]]) -> None:
        loud, quiet = [], []
        for number, columns in summaries.items():
            differing = {name for name, value in columns.items() if getattr(self.rows[number], name) != value}
            if number in self.touched or differing.difference(_HOURLY):
                loud.append(columns | {"number": number})
                self.touched.discard(number)
            elif differing:
                quiet.append(columns | {"number": number})
        for rows in (self._stamped(loud), quiet):
            if rows:
                self.connection.execute(
                    incidents.update().where(incidents.c.id == sa.bindparam("number")), rows
                )

    def _stamped(self, rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
        if not rows:
            return rows
        counter = alert_sequence.c.last_incident
        update = alert_sequence.update().values(last_incident=counter + len(rows)).returning(counter)
        first, now = self.connection.execute(update).scalar_one() - len(rows) + 1, datetime.now(UTC)
        return [row | {"sequence": first + place, "changed_at": now} for place, row in enumerate(rows)]


def _told(moved: list[str], summary: dict[str, Any]) -> str:
    names = {"column": "variable"}
    return "Now " + ", ".join(f"{names.get(name, name)}: {summary[name] or 'none'}" for name in moved) + "."


def _in_order(findings: list[Step], acts: list[Step]) -> list[Step]:
    """Each act goes after the findings that came before it, but ahead of its incident's closing."""
    waiting = defaultdict(list)
    for act in acts:
        waiting[act.incident].append(act)
    last = {step.incident: step for step in findings}
    steps = []
    for step in findings:
        own, closing = waiting[step.incident], step is last[step.incident] and step.action == "cleared"
        while own and step.action != "opened" and (closing or own[0].at < time_of(step.hour or 0)):
            steps.append(own.pop(0))
        steps.append(step)
    return steps + [act for own in waiting.values() for act in own]
