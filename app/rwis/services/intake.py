"""Readings that a station or a vendor's server pushes."""

from dataclasses import asdict

from rwis.jobs.imports import save_batch
from rwis.services.context import Service
from rwis.services.queries import Described
from rwis.sources.push import parse_push
from rwis.store.readings import Intake


class LeftOut(Described):
    line: int
    """The place in the list, or the line of a CSV body; the first is 1."""
    column: str
    text: str
    reason: str


class Receipt(Described):
    new: int
    changed: int
    unchanged: int
    """These three count rows, each one station at one time."""
    skipped_cells: int
    skipped_rows: int
    problems: list[LeftOut]
    """The first of those that were skipped."""
    unused: list[str]
    """Fields that name no variable, and so were not stored."""


def push_readings(service: Service, actor: str | None, body: bytes, content_type: str) -> Receipt:
    """Store all of a batch or none of it. Sending it again changes nothing."""
    batch = parse_push(body, content_type)
    with service.write(actor) as context:
        saved = save_batch(context.connection, Intake(), batch)
    return Receipt(
        **asdict(saved),
        skipped_cells=batch.skipped.cells,
        skipped_rows=batch.skipped.rows,
        problems=[LeftOut(**asdict(problem)) for problem in batch.skipped.first()],
        unused=batch.understood.unused,
    )
