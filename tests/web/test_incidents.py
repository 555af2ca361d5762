from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

from tests.web.browsing import SCRIPT, faults_of_design, sign_in

LINK = "https://tickets.example/" + "x" * 300


def test_an_operator_takes_an_incident_from_the_overview_to_its_end(site, page, url, api):
    sign_in(page, url)
    page.get_by_role("link", name="road temperature").click()
    expect(page.get_by_label("Finding")).to_contain_text("Decisions to treat the road rest on")
    page.get_by_role("textbox", name="Note").fill(SCRIPT)
    page.get_by_role("button", name="Acknowledge").click()
    expect(page.locator(".trail")).to_contain_text(SCRIPT)

    page.get_by_text("Work-order number, or put it off").click()
    page.get_by_label("Work-order number").fill("WO-7")
    page.get_by_label("Put off until").fill(f"{datetime.now(UTC) + timedelta(90):%Y-%m-%d}")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_label("Finding")).to_contain_text("Put off until")
    found, incident = faults_of_design(page), page.url
    page.get_by_role("link", name="Incidents", exact=True).click()
    expect(page.locator("section", has_text="Put off 1")).to_contain_text("Work order WO-7")
    assert found + faults_of_design(page) == []

    page.goto(incident)
    page.get_by_text("Work-order number, or put it off").click()
    page.get_by_label("Put off until").fill("")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_label("Finding")).to_contain_text("Send a truck")
    page.get_by_text("It is fixed").click()
    page.get_by_role("button", name="Resolve").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Fixed")
    assert [one["work_order"] for one in api.items("/incidents", state="resolved")] == ["WO-7"]


def test_a_printed_work_order_has_every_note_whole_and_the_earlier_visits(site, page, url, api):
    station = site.broken.partition(".")[0]
    earlier = api.post("/incidents", {"station": station, "note": "Mast leans"}, 201)["id"]
    api.post(f"/incidents/{earlier}/resolve", {"note": "Guy wires tightened"})
    api.post(f"/sensors/{station}.wind_dir/replaced", {"note": "Serial 4711"})
    api.post("/maintenance", {"station": station, "start": "2020-01-01", "hours": 2, "note": "Painted"}, 201)
    alert = api.status(site.broken)["alert"]
    for note in ("Gate locked", f"Key at the depot\nSee {LINK}", "Gate locked"):
        api.post(f"/alerts/{alert['id']}/notes", {"note": note})

    page.goto(f"{url}/ui/work-orders/{station}")
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 690, "height": 1000})  # A4 within its margins
    text = page.locator(".order").inner_text()
    assert text.count("Gate locked") == 2
    assert f"Key at the depot\nSee {LINK}" in text
    assert all(words in text for words in ("Mast leans", "Guy wires tightened", "Serial 4711", "Painted"))
    assert page.evaluate("document.documentElement.scrollWidth") <= 690
