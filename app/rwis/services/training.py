"""Training runs, and the model versions that they make."""

from collections.abc import Mapping
from datetime import datetime
from itertools import groupby, zip_longest
from operator import attrgetter, itemgetter
from typing import Any, Literal

from pydantic import Field

from rwis.errors import NotFoundError
from rwis.services.context import Context, Service
from rwis.services.queries import Described, Given, Name, Page, Paged, View, cut
from rwis.store import job_lists, runs, versions


class Retraining(Given):
    stations: list[Name] | None = Field(None, min_length=1)
    """Refit only these, and keep the live version's other stations. By default all."""


class Pruning(Given):
    keep: int = Field(ge=1, le=10_000)
    """How many of the newest versions stay. The live one always does."""


class Pruned(Described):
    pruned: list[int]


class Run(Described):
    id: int
    state: Literal["queued", "running", "succeeded", "rejected", "failed"]
    """A `rejected` run made a version that did not go live."""
    reason: str
    """requested, first, scheduled or repair."""
    actor: str | None
    stations: list[str] | None
    requested_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    step: str | None
    progress: float
    """Of the step, from 0 to 1."""
    message: str | None
    version: int | None


class Version(Described):
    id: int
    created_at: datetime
    start: datetime
    end: datetime
    """`start` and `end` are the first and last hours that it was trained on."""
    live: bool
    pinned: bool
    """Someone chose it, and no training replaces it until they release it."""
    damage: str | None
    """Why it cannot be loaded."""
    settings: dict[str, Any]
    figures: dict[str, Any]
    comparison: dict[str, Any] | None
    """With the version that was live, on recent held-out hours."""


class Period(Described):
    """A stretch of time in which one version was live."""

    version: int
    start: datetime
    end: datetime | None
    actor: str | None
    rolled_back: bool


def retrain(service: Service, actor: str | None, wanted: Retraining, view: View | None = None) -> Run:
    """Queue a run. While one is queued or running, that one is the answer."""
    with service.write(actor, view) as context:
        run = _run(context, runs.request_run(context.connection, wanted.stations, actor)._asdict())
    service.train_soon()
    return run


def get_run(context: Context, run: int) -> Run:
    row = job_lists.find_run(context.connection, run)
    if row is None:
        raise NotFoundError(f"There is no training run {run}.")
    return _run(context, dict(row))


def list_runs(context: Context, query: Paged) -> Page[Run]:
    """Newest first."""
    found = job_lists.find_runs(context.connection, query.place, query.limit + 1)
    rows, cursor = cut(found, query.limit, itemgetter("id"))
    return Page(items=[_run(context, dict(row)) for row in rows], next_cursor=cursor)


def list_versions(context: Context) -> Page[Version]:
    """Newest first, without the pruned ones."""
    damage = versions.version_problem(context.connection, context.settings.model_dir)
    items = []
    for row in versions.list_versions(context.connection):
        shown = {
            "created_at": context.time(row.created_at),
            "start": context.time(row.start),
            "end": context.time(row.stop - 1),
            "damage": damage if row.live else row.damage,
        }
        items.append(Version.model_validate(row._asdict() | shown))
    return Page(items=items)


def live_periods(context: Context) -> list[Period]:
    """Newest first. Choosing the version that is live begins no new period."""
    changes = versions.list_activations(context.connection)
    firsts = [next(same) for _, same in groupby(changes, attrgetter("version"))]
    return [
        Period(
            version=one.version,
            start=context.time(one.at),
            end=context.time(after and after.at),
            actor=one.actor,
            rolled_back=one.rolled_back,
        )
        for one, after in zip_longest(firsts, firsts[1:])
    ][::-1]


def roll_back_target(context: Context) -> int | None:
    return next((row.id for row in versions.live_before(context.connection) if not row.damage), None)


def activate(context: Context, version: int) -> Page[Version]:
    """Score with this version from the next hour on. It stays live until `release`."""
    versions.activate(context.connection, context.settings.model_dir, version, context.actor)
    return list_versions(context)


def roll_back(context: Context) -> Page[Version]:
    """Activate the version that was live before this one."""
    versions.roll_back(context.connection, context.settings.model_dir, context.actor)
    return list_versions(context)


def release(context: Context) -> Page[Version]:
    """Let training replace the live version again."""
    versions.release(context.connection)
    return list_versions(context)


def prune(service: Service, pruning: Pruning) -> Pruned:
    return Pruned(pruned=versions.prune(service.database, service.settings.model_dir, pruning.keep))


def _run(context: Context, row: Mapping[str, Any]) -> Run:
    times = {name: context.time(row[name]) for name in ("requested_at", "started_at", "finished_at")}
    return Run.model_validate({**row, **times})
