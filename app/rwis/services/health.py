"""Whether the service itself works: its feeds, jobs, model and scoring."""

from datetime import datetime, timedelta
from typing import Any, Literal

import sqlalchemy as sa

from rwis.errors import UnavailableError
from rwis.services.context import Context, Service
from rwis.services.queries import Described, Page
from rwis.store import heartbeats, job_lists, sensor_lists
from rwis.store.scoring import position, stray_notices
from rwis.store.versions import live_version, version_problem

Outcome = Literal["ok", "warning", "failed"]
_WORKER_PATIENCE = timedelta(minutes=5)


class Feed(Described):
    name: str
    type: str
    state: Literal["waiting", "ok", "stalled", "failing"]
    """`waiting` has not been pulled yet; `stalled` answers, but has had nothing new for too long."""
    last_success: datetime | None
    last_attempt: datetime | None
    newest_reading: datetime | None
    lag_seconds: int | None
    """The age of the newest reading."""
    watermark: datetime | None
    """Everything before this has been fetched."""
    failing_since: datetime | None
    error: str | None
    warning: str | None
    """What will need attention, such as the announced end of the provider's interface."""


class Job(Described):
    name: str
    last_success: datetime | None
    seconds: float | None
    """How long its last turn took."""
    failing_since: datetime | None
    error: str | None


class Outage(Described):
    """Most of a feed's stations sent nothing for the last scored hour."""

    feed: str | None
    """Null for the stations whose readings are pushed or imported."""
    dark_stations: int
    stations: int


class Check(Described):
    state: Outcome
    detail: str


class Health(Described):
    as_of: datetime | None
    """The last hour that has verdicts."""
    stale: bool
    simulated: bool
    model_version: int | None
    model_damage: str | None
    checks: dict[str, Check]
    feeds: list[Feed]
    outages: list[Outage]
    strays: list[str]
    """About readings whose dates lie far from the network's, which are stored but not scored."""
    jobs: list[Job]
    notifications_waiting: int


class Readiness(Described):
    ready: bool
    """No check failed."""
    healthy: bool
    """None so much as warns."""
    checks: dict[str, Check]


def list_feeds(context: Context) -> Page[Feed]:
    states = heartbeats.feed_states(context.connection)
    return Page(
        items=[_feed(context, one.name, one.type, states.get(one.name)) for one in context.settings.all_feeds]
    )


def health(context: Context) -> Health:
    stop = position(context.connection).stop
    hour = None if stop is None else stop - 1
    live = live_version(context.connection)
    damage = version_problem(context.connection, context.settings.model_dir)
    feeds = list_feeds(context).items
    jobs = [
        Job(
            name=name,
            last_success=context.time(row.succeeded_at),
            seconds=row.seconds,
            failing_since=context.time(row.failing_since),
            error=row.error,
        )
        for name, row in sorted(heartbeats.job_states(context.connection).items())
    ]
    waiting, failing = job_lists.count_unsent(context.connection)
    behind = sum(feed.state != "ok" for feed in feeds)
    outages = [
        Outage(feed=feed, dark_stations=dark, stations=total)
        for feed, dark, total in sensor_lists.dark_stations(context.connection)
    ]
    # Anyone may read these sentences at /readyz, so they hold no name, path or error text.
    checks = {
        "database": Check(state="ok", detail="The database answers."),
        "model": _model_check(live is not None, damage is not None),
        "scoring": _scoring_check(context, hour, feeds),
        "worker": _worker_check(context, jobs),
        "feeds": _check(behind > 0, f"{behind} of {len(feeds)} feeds are behind."),
        "stations": _stations_check(outages),
        "notifications": _check(failing > 0, f"{failing} notifications could not be sent so far."),
    }
    return Health(
        as_of=context.time(hour),
        stale=context.overdue(hour),
        simulated=context.service.simulated,
        model_version=live.id if live else None,
        model_damage=damage,
        checks=checks,
        feeds=feeds,
        outages=outages,
        strays=stray_notices(context.connection),
        jobs=jobs,
        notifications_waiting=waiting,
    )


def readiness(service: Service) -> Readiness:
    try:
        with service.read() as context:
            checks = health(context).checks
    except UnavailableError:
        checks = {"database": Check(state="failed", detail="The database is not available.")}
    states = {check.state for check in checks.values()}
    return Readiness(ready="failed" not in states, healthy=states == {"ok"}, checks=checks)


def _check(warns: bool, detail: str) -> Check:
    return Check(state="warning" if warns else "ok", detail=detail)


def _stations_check(outages: list[Outage]) -> Check:
    if not outages:
        return _check(False, "No outage was seen in the last scored hour.")
    dark = sum(outage.dark_stations for outage in outages)
    return _check(True, f"There is an outage: {dark:,} stations sent nothing for the last scored hour.")


def _model_check(trained: bool, damaged: bool) -> Check:
    if damaged:
        return Check(state="failed", detail="The live model version is damaged or missing.")
    if not trained:
        return _check(True, "No model is trained yet, so only the rule and neighbour checks run.")
    return _check(False, "The live model version loads.")


def _scoring_check(context: Context, hour: int | None, feeds: list[Feed]) -> Check:
    if hour is None:
        wait = f" The first scoring waits up to {context.settings.stale_hours:g} hours for a failing feed."
        return _check(True, "No hour has been scored yet." + wait * any(feed.error for feed in feeds))
    overdue = context.overdue(hour)
    state = "overdue" if overdue else "up to date"
    return _check(overdue, f"Scoring is {state}; its last hour is {context.time(hour):%Y-%m-%d %H:%M %Z}.")


def _worker_check(context: Context, jobs: list[Job]) -> Check:
    beat = next((job.last_success for job in jobs if job.name == "worker"), None)
    if beat is None or context.now - beat > _WORKER_PATIENCE:
        return _check(True, "No worker is running the scheduled jobs.")
    if failing := [job.name for job in jobs if job.error]:
        return _check(True, f"These jobs are failing: {', '.join(failing)}.")
    return _check(False, "A worker is running the scheduled jobs.")


def _feed(context: Context, name: str, kind: str, row: sa.Row[Any] | None) -> Feed:
    known = row._asdict() if row else {}
    newest, error = known.get("newest_reading"), known.get("error")
    lag = None if newest is None else max(context.now - newest, timedelta())
    stalled = lag is None or lag > timedelta(hours=context.settings.stale_hours)
    pulled = known.get("succeeded_at") is not None
    return Feed(
        name=name,
        type=kind,
        state="failing" if error else "waiting" if not pulled else "stalled" if stalled else "ok",
        last_success=context.time(known.get("succeeded_at")),
        last_attempt=context.time(known.get("attempted_at")),
        newest_reading=context.time(newest),
        lag_seconds=None if lag is None else int(lag.total_seconds()),
        watermark=context.time(known.get("watermark")),
        failing_since=context.time(known.get("failing_since")),
        error=error,
        warning=known.get("warning"),
    )
