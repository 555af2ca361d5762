"""Model versions and training runs."""

from dataclasses import replace

from fastapi import Response

from rwis.services import training
from rwis.services.context import Context
from rwis.services.queries import Id, Paged
from rwis.weather.units import display
from rwis.weather.variables import VARIABLES
from rwis.web.routes import pages
from rwis.web.visits import Admin, Reader

router = pages()
_RUNS = 10


@router.get("/ui/models")
def models(visit: Reader) -> Response:
    with visit.read() as context:
        # Runs first: one that has finished then always has its version on the page.
        runs = training.list_runs(context, Paged(limit=_RUNS)).items
        versions = training.list_versions(context).items
        live = next((version for version in versions if version.live), None)
        errors = live.figures.get("mae", {}) if live else {}
        periods = training.live_periods(context)
        return visit.page(
            context,
            "models.html",
            versions=versions,
            live=live,
            errors={name: _typical_error(context, name, error) for name, error in errors.items()},
            periods=periods[:_RUNS],
            rivals={
                version.id: next((one.version for one in periods if one.start < version.created_at), None)
                for version in versions
            },
            roll_back_to=training.roll_back_target(context),
            runs=runs,
            running=next((run for run in runs if run.state in ("queued", "running")), None),
        )


@router.post("/ui/models/retrain")
def retrain(visit: Admin) -> Response:
    training.retrain(visit.service, visit.caller.name, training.Retraining())
    return visit.back("retraining")


@router.post("/ui/models/roll-back")
def roll_back(visit: Admin) -> Response:
    with visit.write() as context:
        training.roll_back(context)
    return visit.back("activated")


@router.post("/ui/models/{id}/activate")
def activate(visit: Admin, id: Id) -> Response:
    with visit.write() as context:
        training.activate(context, id)
    return visit.back("activated")


@router.post("/ui/models/release")
def release(visit: Admin) -> Response:
    with visit.write() as context:
        training.release(context)
    return visit.back("released")


def _typical_error(context: Context, name: str, metric: float) -> str:
    """One decimal finer than a reading, since it is a mean and often less than a reading's last digit."""
    shown = display(VARIABLES[name], context.units)
    return replace(shown, decimals=shown.decimals + 1).text(shown.difference(metric))
