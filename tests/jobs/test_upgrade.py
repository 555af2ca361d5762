"""What the release e40fede stored opens whole, and scoring carries on from it."""

from rwis.store import tables

from tests.fixtures.released_site import OPEN_ALERTS, STOP
from tests.fixtures.service import Inbox, rows

FINDINGS = (
    "SELECT id, sensor, state, raised_at, cleared_at, acknowledged_by, closed_by FROM alerts ORDER BY id"
)
TRAIL = "SELECT id, alert, actor, action, note FROM alert_trail ORDER BY id"


def test_scoring_carries_on_with_the_same_alerts_ids_and_notes(released_site):
    site = released_site
    alerts, trail, told = site.sql(FINDINGS), site.sql(TRAIL), site.sql("SELECT id FROM outbox")
    assert tuple(alert["id"] for alert in alerts if alert["cleared_at"] is None) == OPEN_ALERTS
    assert {"Probe ordered", "Needs a lane closure"} < {entry["note"] for entry in trail}

    with Inbox() as inbox:
        site.configure(channels={"crew": {"url": inbox.url(), "alerts": "suspect", "stalls": False}})
        site.store_later(48)
        assert site.score() == range(STOP, STOP + 48)

    after = site.sql(FINDINGS)
    assert after[: len(alerts)] == alerts
    assert site.sql(TRAIL)[: len(trail)] == trail
    stations = {"SIM001", "SIM003", "SIM005", "SIM009"}
    assert not [alert for alert in after[len(alerts) :] if alert["sensor"].split(".")[0] in stations]
    messages = rows(site.database, tables.outbox)[len(told) :]
    assert not [message.title for message in messages if any(name in message.body for name in stations)]
