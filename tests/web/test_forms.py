"""Forms and tabs under an operator's hands, in Chromium."""

import re
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect
from rwis.predictors.bundle import Bundle
from rwis.store import versions

from tests.web.browsing import faults_of_design, sign_in

NOTE = "Cable chewed.\nBring a spare."


@pytest.fixture
def sensor(site, page, url):
    sign_in(page, url)
    page.goto(f"{url}/ui/sensors/{site.broken}")
    return site.broken


def notes(api, sensor):
    [alert] = api.items("/alerts", sensor=sensor)
    return [step["note"] for step in api.get(f"/alerts/{alert['id']}")["trail"] if step["note"]]


def send_twice(button):
    """As a browser without scripts does on a double click, and one that resends after a lost answer."""
    return button.evaluate("""async ({ form }) => {
        const body = new URLSearchParams(new FormData(form));
        const send = () => fetch(form.action, { method: "POST", body });
        return (await Promise.all([send(), send()])).map((answer) => answer.status);
    }""")


def test_a_form_acts_once_and_can_be_meant_again(sensor, page, api):
    note, add = page.get_by_role("textbox", name="Note").first, page.get_by_role("button", name="Add note")
    note.fill("Again")
    add.dblclick()
    expect(page.get_by_role("status")).to_contain_text("saved")
    expect(note).to_have_value("")
    note.fill("Again")
    assert send_twice(add) == [200, 200]
    assert notes(api, sensor) == ["Again", "Again"]
    page.get_by_text("Put the sensor in maintenance").click()
    assert send_twice(page.get_by_role("button", name="Start maintenance")) == [200, 200]
    assert len(api.items("/maintenance")) == 1


def test_a_note_outlasts_other_buttons_and_a_refusal(sensor, watched, api):
    page = watched.page
    note = page.get_by_role("textbox", name="Note").first
    note.fill(NOTE)
    page.get_by_text("Put the sensor in maintenance").click()
    tomorrow = (datetime.now(UTC) + timedelta(days=1)).strftime("%Y-%m-%dT09:00")
    page.get_by_label("From").fill(tomorrow)
    page.get_by_role("button", name="Start maintenance").click()
    expect(page.get_by_role("status")).to_contain_text("Maintenance is planned")
    [window] = api.items("/maintenance")
    assert (window["state"], window["start"]) == ("planned", f"{tomorrow}:00Z")
    expect(note).to_have_value(NOTE)

    page.get_by_text("The sensor was replaced").click()
    form = page.locator("form[action*=replacements]")
    form.get_by_label("When").fill(tomorrow)
    form.get_by_label("Serial number").fill("X-17")
    form.get_by_role("button").click()
    expect(form.get_by_role("alert")).to_contain_text("in the future")
    assert "422" in watched.problems.pop()
    expect(form.get_by_label("Serial number")).to_have_value("X-17")
    expect(note).to_have_value(NOTE)

    form.get_by_label("When").fill("")
    form.get_by_role("button").click()
    expect(page.locator(".unsaved")).to_contain_text("Bring a spare.")
    assert notes(api, sensor) == ["X-17"]


def test_two_tabs_keep_their_own_units(site, page, url):
    station, other = f"{url}/ui/stations/{site.healthy.partition('.')[0]}", page.context.new_page()
    page.clock.install()
    page.goto(station)
    other.goto(station)
    other.get_by_role("link", name="US", exact=True).click()
    expect(other.get_by_role("main")).to_contain_text("°F")
    with page.expect_response(station) as refreshed:
        page.clock.fast_forward("01:01")
    assert "°F" not in refreshed.value.text()
    for tab, unit in ((page, "°C"), (other, "°F"), (page, "°C")):
        if tab.url.startswith(station):
            tab.get_by_role("link", name="Air temperature", exact=True).click()
        else:
            tab.reload()
        expect(tab.locator(".finding")).to_contain_text(unit)


def test_search_finds_a_station_without_its_accents(site, page, url):
    page.goto(f"{url}/ui/stations")
    page.get_by_role("searchbox").fill("siauliai")
    page.keyboard.press("Enter")
    page.wait_for_url("**/ui/stations?*")
    expect(page.locator("main tbody tr")).to_contain_text(["Šiauliai"])
    expect(page.locator("main tbody tr")).to_have_count(1)


def test_roll_backs_retrace_what_was_live_and_the_page_tells_it(site, page, url, api):
    with site.database.write() as connection:
        for _ in range(3):
            folder = versions.write_folder(site.service.settings.model_dir, "versions", Bundle())
            facts = {"settings": {}, "figures": {}, "start": site.stop - 24, "stop": site.stop}
            versions.add_version(connection, folder=folder, **facts)
    for number in (1, 3, 2):
        api.post(f"/admin/models/{number}/activate")
    sign_in(page, url)
    page.goto(f"{url}/ui/models")
    assert send_twice(page.get_by_role("button", name="Roll back to version 3")) == [200, 200]
    page.reload()
    expect(page.get_by_role("heading", name="Version 3 is live")).to_be_visible()
    page.get_by_role("button", name="Roll back to version 1").dblclick()
    expect(page.get_by_role("heading", name="Version 1 is live")).to_be_visible()
    expect(page.get_by_role("button", name="Roll back")).to_have_count(0)
    rows = page.get_by_role("region", name="Live versions").locator("tbody tr").all_inner_texts()
    told = [(re.search(r"\d", row)[0], "now" in row, "Rolled back" in row) for row in rows]
    assert told == [("1", True, True), ("3", False, True), *((one, False, False) for one in "231")]


def test_an_address_that_leads_nowhere_has_the_frame_and_a_way_back(site, watched, url, api):
    page = watched.page
    for path, status in (("/ui/stations/none", 404), ("/ui/sign-out", 405), ("/dashboard", 404)):
        assert page.goto(url + path).status == status
        expect(page.get_by_role("navigation").get_by_role("link", name="Stations")).to_be_visible()
        assert str(status) in watched.problems.pop()
    assert faults_of_design(page) == []
    page.get_by_role("link", name="Go to the overview").click()
    page.wait_for_url(f"{url}/")
    assert api.client.get("/dashboard").json() == {"detail": "Not Found"}
