import logging
import re

import pytest
import sqlalchemy as sa
from rwis.services.access import revoke_token
from rwis.store.tables import tokens

from tests.api.network import ADMIN, bearer

RANKS = ["anyone", "reader", "operator", "admin"]
LEAST_ROLE = {
    "anyone": "GET /healthz, GET /readyz",
    "reader": "GET /sensors, GET /sensors/{id}/status, GET /sensors/{id}/history, GET /stations, "
    "GET /stations.geojson, GET /stations/{id}, GET /alerts, GET /alerts/{id}, GET /incidents, "
    "GET /incidents/{id}, GET /instruments, GET /instruments.csv, GET /instruments/{id}, GET /field-checks, "
    "GET /field-checks/{id}, GET /reports/availability, GET /reports/availability.csv, "
    "GET /reports/before-winter, GET /readings/latest, GET /readings/changes, "
    "GET /maintenance, GET /alerts.csv, GET /readings.csv, GET /feeds, GET /health, GET /metrics, "
    "GET /admin/runs, GET /admin/runs/{id}, GET /admin/models",
    "operator": "POST /alerts/{id}/acknowledge, POST /alerts/{id}/resolve, POST /alerts/{id}/dismiss, "
    "POST /alerts/{id}/notes, POST /sensors/{id}/replaced, POST /maintenance, POST /maintenance/{id}/end, "
    "POST /instruments.csv, PATCH /instruments/{id}, POST /instruments/{id}/replaced, POST /field-checks, "
    "POST /incidents, PATCH /incidents/{id}, POST /incidents/{id}/acknowledge, POST /incidents/{id}/resolve, "
    "POST /incidents/{id}/dismiss, POST /incidents/{id}/notes, POST /readings",
    "admin": "POST /stations, PATCH /stations/{id}, POST /stations/{id}/retire, POST /stations/{id}/restore, "
    "POST /stations/{id}/rename, "
    "POST /admin/retrain, POST /admin/models/{id}/activate, POST /admin/models/rollback, "
    "POST /admin/models/release, POST /admin/models/prune",
}
ROUTES = {route: role for role, routes in LEAST_ROLE.items() for route in routes.split(", ")}


def test_every_route_is_in_the_table(api, fixed):
    paths = api.get("/openapi.json")["paths"]
    assert {f"{method.upper()} {path}" for path in paths for method in paths[path]} == set(ROUTES)


@pytest.mark.parametrize(
    ("settings", "tokenless"),
    [({"public_read": False}, "anyone"), ({"public_read": True}, "reader")],
    ids=["default", "public"],
)
def test_what_each_role_and_no_token_may_do(api, network, settings, tokenless):
    api.configure(**settings)
    revoked = network.token("admin", "gone")
    with network.service.write(None) as context:
        revoke_token(context, "gone")
    callers = [({}, tokenless, 401), (bearer("wrong"), "anyone", 401), (bearer(revoked), "anyone", 401)]
    callers += [(bearer(network.token(role)), role, 403) for role in RANKS[1:]]
    ids = {"sensors": network.broken, "stations": network.dead}
    for route, least in ROUTES.items():
        method, path = route.split()
        url = path.format(id=ids.get(path.split("/")[1], 1))
        for headers, role, refusal in callers:
            status = api.client.request(method, url, headers=headers).status_code
            if RANKS.index(role) < RANKS.index(least):
                assert status == refusal, (route, role)
            else:
                assert status in (200, 202, 404, 409, 422), (route, role)


def test_there_is_no_default_token(api, fixed):
    for unset in (None, ""):
        api.configure(admin_token=unset)
        for header in ("Bearer", "Bearer None", "Bearer admin", f"Basic {ADMIN}"):
            answer = api.client.post("/admin/retrain", headers={"authorization": header})
            assert (answer.status_code, answer.headers["www-authenticate"]) == (401, "Bearer")


def test_no_token_reaches_the_database_a_log_an_error_or_the_metrics(api, network, caplog):
    caplog.set_level(logging.DEBUG, "rwis")
    token = network.token("operator")
    api.post("/alerts/1/acknowledge", token=token)
    answers = [
        api.client.get(f"/alerts?token={token}"),
        api.client.get(f"/{token}"),
        api.client.get("/alerts", headers=bearer(token + "x")),
        api.client.post("/admin/retrain", headers=bearer(token)),
        api.client.post("/maintenance", json={"hours": token}, headers=bearer(token)),
        api.client.get("/metrics", headers=bearer()),
    ]
    with network.database.read() as connection:
        stored = connection.execute(sa.select(tokens)).all()
    logged = [
        vars(record) for record in caplog.records if record.name.startswith(("rwis.api", "rwis.server"))
    ]
    assert any(record.get("actor") == "the operator" for record in logged)
    assert not re.search(f"{token}|{ADMIN}", f"{[answer.text for answer in answers]} {logged} {stored}")
