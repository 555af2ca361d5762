"""Who may see and do what, over plain HTTP."""

import re
from datetime import UTC, datetime

import httpx
import pytest
from rwis.services.access import revoke_token
from rwis.services.context import Service
from rwis.settings import Settings
from rwis.store.tables import sessions

from tests.api.network import ADMIN, bearer


@pytest.fixture
def visitor(url):
    with httpx.Client(base_url=url, trust_env=False, timeout=120) as opened:
        yield opened


def sign_in(visitor, token=ADMIN):
    """The key that the session's forms carry."""
    assert visitor.post("/ui/sign-in", data={"token": f" {token}\n"}).status_code == 303
    return re.search(r'name="key" value="(\w+)"', visitor.get("/ui/models").text)[1]


def paths(network):
    station = network.dead
    return [
        "/", "/ui/stations", "/ui/sensors", f"/ui/sensors/{network.broken}", f"/ui/stations/{station}",
        f"/ui/work-orders/{station}", "/ui/report", "/ui/report.csv", "/ui/models",
        "/ui/instruments", "/ui/instruments.csv", f"/ui/instruments/{station}.logger", "/ui/before-winter",
    ]  # fmt: skip


def test_pages_are_read_by_the_same_policy_as_the_api(fixed, api, visitor):
    def statuses(**headers):
        found = {visitor.get(path, headers=headers).status_code for path in paths(fixed)}
        assert found == {api.client.get("/sensors", headers=headers).status_code}
        return found.pop()

    api.configure(public_read=False)
    assert statuses() == 401
    assert statuses(**bearer()) == 200
    assert statuses(**bearer("wrong")) == 401
    assert fixed.dead not in visitor.get("/").text
    api.configure(public_read=True)
    assert statuses(host="elsewhere.test") == 200


def test_signing_in_leads_back_to_the_page_that_was_wanted_and_nowhere_else(site, api, visitor):
    api.configure(public_read=False)
    assert 'name="back" value="/?q=SIM"' in visitor.get("/?q=SIM").text
    refused = visitor.post("/ui/sign-in", data={"token": "guess", "back": "/?q=SIM"})
    assert (refused.status_code, list(visitor.cookies)) == (401, [])
    assert "unknown or revoked" in refused.text
    for back, reached in (("/?q=SIM", "/?q=SIM"), ("//elsewhere.test", "/"), ("/\\elsewhere.test", "/")):
        assert visitor.post("/ui/sign-in", data={"token": ADMIN, "back": back}).headers["location"] == reached
    assert visitor.get("/").status_code == 200


def test_the_cookie_is_guarded_and_is_no_token(site, visitor):
    cookie = visitor.post("/ui/sign-in", data={"token": ADMIN}).headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie and "Secure" not in cookie
    assert ADMIN not in cookie
    assert visitor.get("/alerts", headers=bearer(visitor.cookies["rwis_session"])).status_code == 401
    assert visitor.post("/admin/retrain").status_code == 401
    proxied = visitor.post("/ui/sign-in", data={"token": ADMIN}, headers={"x-forwarded-proto": "https"})
    assert "Secure" in proxied.headers["set-cookie"]


def test_a_session_ends_by_signing_out_by_revoking_and_with_time(network, visitor):
    def still_in(secret):
        return "Sign out" in visitor.get("/", headers={"cookie": f"rwis_session={secret}"}).text

    key, secret = sign_in(visitor), visitor.cookies["rwis_session"]
    assert still_in(secret)
    assert visitor.post("/ui/sign-out", data={"key": key}).status_code == 303
    assert not still_in(secret)

    sign_in(visitor, network.token("operator", "Ada"))
    with network.service.write(None) as context:
        revoke_token(context, "Ada")
    assert not still_in(visitor.cookies["rwis_session"])

    sign_in(visitor)
    with network.database.write() as connection:
        connection.execute(sessions.update().values(expires_at=datetime.now(UTC)))
    assert not still_in(visitor.cookies["rwis_session"])


def test_a_form_needs_a_session_its_key_our_origin_and_the_role(site, api, visitor, url):
    [alert] = api.items("/alerts", sensor=site.broken)
    operators = [
        *(f"/ui/alerts/{alert['id']}/{verb}" for verb in ("acknowledge", "resolve", "dismiss", "notes")),
        f"/ui/replacements/{site.broken}", "/ui/maintenance", "/ui/maintenance/1/end",
        "/ui/field-checks", "/ui/faults", "/ui/instruments/import",
        *(f"/ui/instruments/{site.dead}.probe/{verb}" for verb in ("record", "replaced")),
    ]  # fmt: skip
    admins = [f"/ui/models/{verb}" for verb in ("retrain", "roll-back", "release", "1/activate")]
    admins.append(f"/ui/renames/{site.dead}")

    def answers(paths, key, headers=None):
        return {visitor.post(path, data={"key": key}, headers=headers).status_code for path in paths}

    assert answers(operators + admins, "") == {401}
    readers = sign_in(visitor, site.token("reader"))
    assert answers(operators + admins, readers) == {403}
    assert "Acknowledge<" not in visitor.get("/").text
    assert answers(admins, sign_in(visitor, site.token("operator"))) == {403}
    key = sign_in(visitor)
    for wrong in ("", "ä", readers):
        assert answers([*operators, *admins, "/ui/sign-out"], wrong) == {403}
    for foreign in ({"sec-fetch-site": "same-site"}, {"origin": "http://elsewhere.test"}, {"origin": "null"}):
        assert answers([*operators, *admins, "/ui/sign-in"], key, foreign) == {403}
    assert api.items("/alerts", sensor=site.broken) == [alert]
    assert answers(operators[:1], key, {"origin": url}) == {303}
    assert api.get(f"/alerts/{alert['id']}")["acknowledged_by"] == "admin"


def test_dismissing_covers_the_incident_only_if_asked(site, api, visitor):
    key, [first, second, *_] = sign_in(visitor), api.items("/alerts", station=site.dead)
    visitor.post(f"/ui/alerts/{first['id']}/dismiss", data={"key": key})
    assert len(api.items("/alerts", station=site.dead, state="dismissed")) == 1
    form = {
        "key": key,
        "whole_incident": "true",
        "back": f"/ui/sensors/{second['sensor']}?alert={second['id']}",
    }
    answer = visitor.post(f"/ui/alerts/{second['id']}/dismiss", data=form, follow_redirects=True)
    assert "Dismissed by admin" in answer.text
    assert api.items("/alerts", station=site.dead, state="open") == []
    late = visitor.post(f"/ui/alerts/{first['id']}/acknowledge", data={"key": key})
    assert (late.status_code, "is dismissed" in late.text) == (409, True)


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("/ui/sensors/nobody.air_temp", 404, "no sensor"),
        ("/ui/stations/%3Cb%3E", 404, "&lt;b&gt;"),
        ("/ui/nothing", 404, "no such page"),
        ("/?variable=snow", 422, "variable: choose from"),
        ("/?page=0", 422, "page:"),
        ("/?page=99&q=&district=&utm=1", 200, "to fix"),
        ("/?q=nowhere", 200, "No station matches"),
        ("/?q=%00", 422, "q:"),
        ("/ui/sensors/SIM001.air_temp?days=9999", 422, "days:"),
        ("/ui/report?start=2020-02-02&end=2020-01-01", 422, "ends before it starts"),
        ("/ui/report?start=2020-01-01&end=2026-01-01", 422, "at most 1,830 days"),
        ("/ui/report?start=2020-01-01&end=2020-01-02", 200, "No reading was due"),
        ("/ui/report.csv?by=colour", 422, "by:"),
    ],
)
def test_odd_requests_get_a_page_that_names_the_cause(fixed, visitor, path, status, words):
    answer = visitor.get(path)
    assert (answer.status_code, answer.headers["content-type"]) == (status, "text/html; charset=utf-8")
    assert words in answer.text
    assert "script-src 'self';" in answer.headers["content-security-policy"]


@pytest.mark.parametrize("station", ["I-35/MP 12.5?#%41", "<script>alert(1)</script>", "Šiauliai:1"])
def test_any_id_leads_to_its_pages(empty, api, visitor, station):
    api.post("/readings", {"readings": [{"station": station, "time": "2025-01-01T00:00Z", "air_temp": 1}]})
    key, path = sign_in(visitor), "/ui/stations"
    for kind in ("stations", "work-orders", "stations", "sensors"):
        path = re.search(rf'href="(/ui/{kind}/[^"]+)"', visitor.get(path).text)[1]
    back = re.search(r'name="back" value="([^"]+)"', visitor.get(path).text)[1]
    form = {"key": key, "sensor": f"{station}.air_temp", "hours": "", "back": back}
    page = visitor.post("/ui/maintenance", data=form, follow_redirects=True).text
    assert "until someone ends it" in page
    assert "<script>" not in page


def test_an_empty_install_shows_every_page(empty, visitor):
    for path in (
        "/",
        "/ui/stations",
        "/ui/sensors",
        "/ui/report",
        "/ui/report.csv",
        "/ui/models",
        "/ui/instruments",
        "/ui/before-winter",
    ):
        assert visitor.get(path).status_code == 200


def test_a_database_that_is_down_is_a_page_without_its_address(api, visitor, tmp_path):
    settings = Settings.only(database_url=f"postgresql://someone@/rwis?host={tmp_path}", public_read=True)
    with settings.database() as database:
        api.use(Service(settings, database))
        answer = visitor.get("/")
    assert (answer.status_code, "not available" in answer.text) == (503, True)
    assert tmp_path.name not in answer.text
