from dataclasses import replace

import pandas as pd
import pytest
import sqlalchemy as sa
from rwis.detection.verdicts import Alert, OperatorAction
from rwis.store.actions import add_order
from rwis.store.alerts import alerts_since, change_alert, dismissed_before, last_sequence, record_alerts
from rwis.store.stations import save_stations
from rwis.store.tables import alert_trail, alerts

FAULT = Alert("A.air_temp", "offset", "offset", started_at=90, raised_at=100, size=2.1)


@pytest.fixture
def connection(database):
    with database.write() as opened:
        yield opened


def states(connection):
    return [tuple(row) for row in connection.execute(sa.select(alerts.c.id, alerts.c.state).order_by("id"))]


def trail(connection):
    return connection.scalars(sa.select(alert_trail.c.action).order_by(alert_trail.c.id)).all()


def test_the_life_of_an_alert(connection):
    record_alerts(connection, [FAULT], 100)
    record_alerts(connection, [FAULT], 101)
    assert last_sequence(connection) == 1
    change_alert(connection, 1, "acknowledged", "kim", state="acknowledged", acknowledged_by="kim")
    record_alerts(connection, [replace(FAULT, confirmed_at=102)], 102)
    assert states(connection) == [(1, "acknowledged")]
    record_alerts(connection, [replace(FAULT, confirmed_at=102, cleared_at=103)], 103)
    assert states(connection) == [(1, "resolved")]
    assert trail(connection) == ["raised", "acknowledged", "confirmed", "cleared"]
    assert last_sequence(connection) == 4


def test_scoring_again_keeps_the_id_when_the_hour_shifts(connection):
    record_alerts(connection, [replace(FAULT, confirmed_at=100)], 100)
    record_alerts(connection, [replace(FAULT, raised_at=98, confirmed_at=99)], 95)
    assert connection.execute(sa.select(alerts.c.id, alerts.c.raised_at)).all() == [(1, 98)]


def test_an_alert_whose_evidence_went_is_withdrawn_and_can_return(connection):
    record_alerts(connection, [FAULT], 100)
    record_alerts(connection, [], 95)
    assert (states(connection), alerts_since(connection, 0)) == ([(1, "resolved")], [])
    record_alerts(connection, [FAULT], 95)
    assert (states(connection), alerts_since(connection, 0)) == ([(1, "open")], [FAULT])
    assert trail(connection) == ["raised", "withdrawn", "reopened"]


def test_what_an_operator_closed_stays_closed_and_hides_no_later_fault(connection):
    record_alerts(connection, [FAULT], 100)
    change_alert(connection, 1, "dismissed", "kim", state="dismissed", closed_by="kim")
    record_alerts(connection, [replace(FAULT, confirmed_at=101)], 101)
    record_alerts(connection, [replace(FAULT, raised_at=130)], 102)
    assert states(connection) == [(1, "dismissed"), (2, "open")]
    assert [alert.raised_at for alert in alerts_since(connection, 0)] == [130]


def test_training_hears_of_alerts_that_were_dismissed_while_open(connection):
    save_stations(connection, pd.DataFrame({"station": ["A"]}))
    record_alerts(connection, [replace(FAULT, cleared_at=110)], 100)
    change_alert(connection, 1, "dismissed", "kim", state="dismissed", closed_by="kim")
    add_order(connection, OperatorAction("dismissed", "A", "road_temp", 110))
    assert dismissed_before(connection, 5000) == []
    add_order(connection, OperatorAction("dismissed", "A", "air_temp", 110))
    assert dismissed_before(connection, 110) == []
    assert dismissed_before(connection, 5000) == [replace(FAULT, cleared_at=110)]
