"""A technician's and a coordinator's way through the pages, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from tests.web.browsing import DESKTOP, PHONE, SCRIPT, faults_of_design, sign_in


@pytest.mark.parametrize("viewport", [DESKTOP, PHONE], ids=["desk", "phone"])
def test_from_an_incident_through_the_visit_to_the_report(site, api, page, url, viewport):
    def unfold(title):
        page.locator("summary", has_text=title).click()
        return page.locator("details[open]")

    def check(reference, observed):
        form = unfold("Check the air temperature")
        form.get_by_label("Reference, °C").fill(reference)
        form.get_by_label("The sensor shows").fill(observed)
        form.get_by_label("Note").fill(SCRIPT)
        form.get_by_role("button", name="Record the check").click()

    def looks_right():
        assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"]
        if viewport is DESKTOP:
            assert faults_of_design(page) == []

    station = site.broken.rpartition(".")[0]
    (incident,) = api.items("/incidents", station=station)
    page.set_viewport_size(viewport)
    sign_in(page, url)

    page.get_by_role("link", name="Register").click()
    sheet = f"station,instrument,make,serial,calibration_due\n{station},probe,{SCRIPT},OLD-1,2020-01-01\n"
    page.get_by_label("File", exact=True).set_input_files(
        {"name": "r.csv", "mimeType": "text/csv", "buffer": sheet.encode()}
    )
    page.get_by_role("button", name="Import").click()
    expect(page.get_by_role("row", name="OLD-1")).to_contain_text(SCRIPT)
    looks_right()
    page.get_by_role("link", name="Before winter").click()
    expect(page.locator(".district", has_text="Coast")).to_contain_text(
        re.compile("Open:.*Calibration:", re.S)
    )
    looks_right()

    page.get_by_role("link", name=f"incident {incident['id']}").click()
    page.get_by_role("button", name="Acknowledge").click()
    page.get_by_role("link", name="Work order", exact=True).click()
    expect(page.locator(".job")).to_contain_text("OLD-1")
    page.get_by_role("link", name="Check or replace the temperature").click()
    check("-2.5", "31")
    expect(page.get_by_role("status")).to_contain_text("The check failed")
    looks_right()

    form = unfold("It was replaced")
    form.get_by_label("Serial number of the new one").fill("NEW-2")
    form.get_by_role("button", name="Record the replacement").click()
    expect(page.locator(".life")).to_contain_text("serial number NEW-2 (was OLD-1)")
    expect(page.get_by_role("heading", name="Open incidents")).to_have_count(0)
    check("-2.5", "-2.3")
    expect(page.get_by_role("status")).to_contain_text("The check passed")
    expect(page.locator(".life li").first).to_contain_text(
        re.compile(f"-2.3 °C against.*{re.escape(SCRIPT)}", re.S)
    )

    page.get_by_role("link", name="Report", exact=True).click()
    page.get_by_role("combobox", name="District").select_option("Coast")
    page.get_by_role("button", name="Apply").click()
    page.get_by_role("link", name="By instrument", exact=True).click()
    total = api.get("/reports/availability", district="Coast")["total"]
    assert (total["faults"], total["acknowledged"], total["repaired"]) == (1, 1, 1)
    expect(page.locator(".totals")).to_contain_text(
        re.compile(f"{total['good_percent']:.2f}.*1 repair", re.S)
    )
    expect(page.get_by_role("row", name="humidity probe")).to_contain_text(
        f"{total['median_repair_hours']:g} h"
    )
    looks_right()
