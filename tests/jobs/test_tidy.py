from rwis.jobs.tidy import tidy
from rwis.store import tables

from tests.fixtures.service import at, hour, rows


def test_nothing_is_deleted_unless_asked(site):
    before = rows(site.database, tables.readings), rows(site.database, tables.verdicts)
    tidy(site.database, site.settings)
    assert rows(site.database, tables.readings) == before[0]
    assert sum(row.hours for row in rows(site.database, tables.verdicts)) == sum(
        row.hours for row in before[1]
    )


def test_retention_deletes_what_is_older_than_asked(site):
    site.configure(detection={"history_days": 7}, retention={"readings_days": 8, "verdicts_days": 7})
    tidy(site.database, site.settings)
    assert min(row.time for row in rows(site.database, tables.readings)) == at(24)
    assert hour(24) < min(row.start for row in rows(site.database, tables.verdicts)) <= hour(48)
