"""Model versions: a row in the database, and a folder under the model folder."""

import shutil
import uuid
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from rwis.errors import ConflictError, DamagedModelError, NotFoundError, UnavailableError
from rwis.predictors.bundle import Bundle
from rwis.store import dialect
from rwis.store.bundles import Earlier, read_bundle, write_bundle
from rwis.store.database import Database
from rwis.store.scoring import mark_changed, position
from rwis.store.tables import activations, model_versions

Version = sa.Row[Any]


def write_folder(model_dir: Path, kind: str, bundle: Bundle, earlier: Earlier | None = None) -> str:
    """Write a bundle under a name that was never used, for a row to point at once it is safe on disk."""
    folder = f"{kind}/{datetime.now(UTC):%Y%m%dT%H%M%S}-{uuid.uuid4().hex[:8]}"
    try:
        write_bundle(model_dir / folder, bundle, earlier)
    except OSError as error:
        raise UnavailableError(
            f"Cannot write to the model folder {model_dir.absolute()}: {error.strerror or error}. "
            "Make room or allow writing there, or set model_dir to another folder."
        ) from error
    return folder


def delete_folders(model_dir: Path, folders: Iterable[str]) -> None:
    for folder in folders:
        shutil.rmtree(model_dir / folder, ignore_errors=True)


def add_version(connection: sa.Connection, **columns: Any) -> int:
    insert = model_versions.insert().values(created_at=datetime.now(UTC), **columns)
    number: int = connection.execute(insert.returning(model_versions.c.id)).scalar_one()
    return number


def get_version(connection: sa.Connection, number: int) -> Version:
    return connection.execute(model_versions.select().where(model_versions.c.id == number)).one()


def update_version(connection: sa.Connection, number: int, **columns: Any) -> None:
    connection.execute(model_versions.update().where(model_versions.c.id == number).values(columns))


def list_versions(connection: sa.Connection) -> list[Version]:
    """Newest first, without the pruned ones."""
    query = model_versions.select().where(model_versions.c.pruned_at.is_(None))
    return list(connection.execute(query.order_by(model_versions.c.id.desc())))


def live_version(connection: sa.Connection) -> Version | None:
    return connection.execute(model_versions.select().where(model_versions.c.live)).first()


def version_at(connection: sa.Connection, hour: int) -> tuple[Version | None, int | None]:
    """The version that scores this hour, and the hour at which another takes over, if one does.

    The live version stands in for one that is pruned or damaged.
    """
    query = sa.select(model_versions, activations.c.hour).join_from(activations, model_versions)
    takeover = None
    for row in connection.execute(query.order_by(activations.c.id.desc())).all():
        if row.hour <= hour:
            return (live_version(connection) if row.pruned_at or row.damage else row), takeover
        takeover = row.hour if takeover is None else min(takeover, row.hour)
    return None, takeover


def lock_versions(connection: sa.Connection) -> None:
    dialect.take_turn(connection, "versions")


def go_live(
    connection: sa.Connection,
    number: int,
    hour: int,
    actor: str | None,
    *,
    pinned: bool,
    rolled_back: bool = False,
) -> None:
    lock_versions(connection)
    chosen = model_versions.c.id == number
    connection.execute(model_versions.update().where(model_versions.c.live).values(live=False, pinned=False))
    connection.execute(model_versions.update().where(chosen).values(live=True, pinned=pinned, damage=None))
    connection.execute(
        activations.insert().values(
            version=number, hour=hour, at=datetime.now(UTC), actor=actor, rolled_back=rolled_back
        )
    )
    mark_changed(connection, hour)


def activate(connection: sa.Connection, model_dir: Path, number: int, actor: str | None = None) -> None:
    """Score with this version from the next hour on, and keep it live until `release`."""
    lock_versions(connection)
    version = next((row for row in list_versions(connection) if row.id == number), None)
    if version is None:
        raise NotFoundError(f"There is no model version {number}.")
    if problem := _folder_problem(model_dir / version.folder):
        raise ConflictError(f"Version {number} cannot go live: {problem}")
    go_live(connection, number, position(connection).stop or version.stop, actor, pinned=True)


def roll_back(connection: sa.Connection, model_dir: Path, actor: str | None = None) -> int:
    """Activate the version that was live before this one, passing over those that cannot be loaded."""
    lock_versions(connection)
    for version in live_before(connection):
        if not _folder_problem(model_dir / version.folder):
            hour = position(connection).stop or version.stop
            go_live(connection, version.id, hour, actor, pinned=True, rolled_back=True)
            return int(version.id)
    raise ConflictError("There is no earlier version to roll back to.")


def live_before(connection: sa.Connection) -> list[Version]:
    """Where roll-backs lead, nearest first. Like undo, each goes further back, and never forth."""
    trail: list[int] = []
    for change in list_activations(connection):
        if change.rolled_back:
            while trail and trail.pop() != change.version:
                pass
        trail.append(change.version)
    kept = {row.id: row for row in list_versions(connection) if not row.live}
    return [kept[number] for number in reversed(trail) if number in kept]


def list_activations(connection: sa.Connection) -> list[sa.Row[Any]]:
    """Oldest first."""
    return list(connection.execute(activations.select().order_by(activations.c.id)))


def release(connection: sa.Connection) -> None:
    """Let training replace the live version again."""
    lock_versions(connection)
    connection.execute(model_versions.update().where(model_versions.c.pinned).values(pinned=False))


def prune(database: Database, model_dir: Path, keep: int) -> list[int]:
    """Delete the folders of all but the live and the `keep` newest versions. Verdicts still name them."""
    with database.write() as connection:
        lock_versions(connection)
        old = [row for row in list_versions(connection)[keep:] if not row.live]
        chosen = model_versions.c.id.in_([row.id for row in old])
        connection.execute(model_versions.update().where(chosen).values(pruned_at=datetime.now(UTC)))
    delete_folders(model_dir, (row.folder for row in old))
    return [row.id for row in old]


def report_damage(connection: sa.Connection, number: int, problem: str) -> None:
    update_version(connection, number, damage=problem)


def version_problem(connection: sa.Connection, model_dir: Path) -> str | None:
    """Why the live version cannot be used, if there is one and it cannot."""
    live = live_version(connection)
    return None if live is None else live.damage or _folder_problem(model_dir / live.folder)


def _folder_problem(folder: Path) -> str | None:
    stats = (path.stat() for path in sorted(folder.glob("*")))
    return _verify(folder, tuple((stat.st_size, stat.st_ctime_ns) for stat in stats))


@lru_cache(maxsize=16)
def _verify(folder: Path, files: object) -> str | None:
    """`files` tells the cache when to read the folder again."""
    try:
        read_bundle(folder)
    except DamagedModelError as error:
        return str(error)
    return None
