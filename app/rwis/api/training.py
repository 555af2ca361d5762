from typing import Annotated

from fastapi import APIRouter, Query, Response

from rwis.api.calls import Admin, Reader, Shown
from rwis.services import training
from rwis.services.queries import Id, Page, Paged
from rwis.services.training import Pruned, Pruning, Retraining, Run, Version

router = APIRouter(prefix="/admin", tags=["training"])


@router.post("/retrain", status_code=202)
def retrain(call: Admin, response: Response, view: Shown, body: Retraining | None = None) -> Run:
    """Admin. Queue a run, to poll at `Location`. While one is queued or running, that one is the answer."""
    run = training.retrain(call.service, call.actor, body or Retraining(), view)
    response.headers["location"] = f"/admin/runs/{run.id}"
    return run


@router.get("/runs")
def list_runs(call: Reader, query: Annotated[Paged, Query()]) -> Page[Run]:
    """Training runs, newest first."""
    with call.read(query) as context:
        return training.list_runs(context, query)


@router.get("/runs/{id}")
def get_run(call: Reader, id: Id, view: Shown) -> Run:
    """A run's progress, and then its outcome."""
    with call.read(view) as context:
        return training.get_run(context, id)


@router.get("/models")
def list_versions(call: Reader, view: Shown) -> Page[Version]:
    """Model versions with their spans, settings and figures, newest first."""
    with call.read(view) as context:
        return training.list_versions(context)


@router.post("/models/{id}/activate")
def activate(call: Admin, id: Id, view: Shown) -> Page[Version]:
    """Admin. Score with this version from the next hour on, until it is released."""
    with call.write(view) as context:
        return training.activate(context, id)


@router.post("/models/rollback")
def roll_back(call: Admin, view: Shown) -> Page[Version]:
    """Admin. Activate the version that was live before this one."""
    with call.write(view) as context:
        return training.roll_back(context)


@router.post("/models/release")
def release(call: Admin, view: Shown) -> Page[Version]:
    """Admin. Let training replace the live version again."""
    with call.write(view) as context:
        return training.release(context)


@router.post("/models/prune")
def prune(call: Admin, body: Pruning) -> Pruned:
    """Admin. Delete all but the newest versions and the live one."""
    return training.prune(call.service, body)
