"""Store incidents. `store.incidents.upgrade` fills them once the schema is current."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

INSTANT = sa.DateTime(timezone=True).with_variant(sa.BigInteger(), "sqlite")
NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    # A message about a whole station is filed under one of its alerts, since the old names go.
    op.execute(
        "UPDATE outbox SET subject = 'alert:' || "
        "(SELECT min(id) FROM alerts WHERE 'incident:' || alerts.incident = outbox.subject) || ': all' "
        "WHERE subject IN (SELECT 'incident:' || incident FROM alerts)"
    )
    # Not a batch: SQLite would copy the table and drop the old one, and the trails would cascade with it.
    op.execute("ALTER TABLE alerts DROP COLUMN incident")
    op.add_column("alerts", sa.Column("incident", sa.Integer()))
    op.add_column("alerts", sa.Column("outage", sa.Text()))
    for name, kind in (
        ("last_incident", sa.BigInteger()),
        ("grouped_sequence", sa.BigInteger()),
        ("grouped_trail", sa.Integer()),
    ):
        op.add_column("alert_sequence", sa.Column(name, kind, server_default="0", nullable=False))

    op.create_table(
        "incidents",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("sequence", sa.BigInteger(), nullable=False),
        sa.Column("changed_at", INSTANT, nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("outcome", sa.Text()),
        sa.Column("acknowledged_by", sa.Text()),
        sa.Column("closed_by", sa.Text()),
        sa.Column("merged_into", sa.Integer()),
        sa.Column("failed_repairs", sa.Integer(), nullable=False),
        sa.Column("work_order", sa.Text()),
        sa.Column("deferred_until", sa.Date()),
        sa.Column("station", NAME, nullable=False),
        sa.Column("instrument", sa.Text(), nullable=False),
        sa.Column("family", sa.Text(), nullable=False),
        sa.Column("opened_at", sa.Integer(), nullable=False),
        sa.Column("returns", sa.Integer(), nullable=False),
        sa.Column("column", sa.Text()),
        sa.Column("stations", sa.Integer(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("usual_queue", sa.Text()),
        sa.Column("severity", sa.Text(), nullable=False),
        sa.Column("started_at", sa.Integer(), nullable=False),
        sa.Column("raised_at", sa.Integer(), nullable=False),
        sa.Column("confirmed_at", sa.Integer()),
        sa.Column("cleared_at", sa.Integer()),
        sa.Column("near_freezing", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("wrong_side_hours", sa.Integer(), nullable=False),
        sa.Column("priority", sa.Text(), nullable=False),
        sa.Column("harm", sa.Integer(), nullable=False),
        sa.Column("grounds", sa.JSON(none_as_null=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name="incidents_pk"),
        sa.UniqueConstraint("sequence", name="incidents_sequence_uq"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "incident_trail",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("incident", sa.Integer(), nullable=False),
        sa.Column("at", INSTANT, nullable=False),
        sa.Column("hour", sa.Integer()),
        sa.Column("actor", sa.Text()),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("event", sa.Text()),
        sa.Column("about", sa.Text()),
        sa.Column("note", sa.Text()),
        sa.ForeignKeyConstraint(
            ["incident"], ["incidents.id"], name="incident_trail_incident_fk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="incident_trail_pk"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "fault_reports",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("incident", sa.Integer()),
        sa.Column("station", NAME, nullable=False),
        sa.Column("part", sa.Text(), nullable=False),
        sa.Column("note", sa.Text(), nullable=False),
        sa.Column("severity", sa.Text(), nullable=False),
        sa.Column("raised_at", sa.Integer(), nullable=False),
        sa.Column("cleared_at", sa.Integer()),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("closed_by", sa.Text()),
        sa.ForeignKeyConstraint(
            ["incident"], ["incidents.id"], name="fault_reports_incident_fk", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(["station"], ["stations.id"], name="fault_reports_station_fk"),
        sa.PrimaryKeyConstraint("id", name="fault_reports_pk"),
    )
    for table, columns in {
        "alerts": ("incident", "outage"),
        "incidents": ("state", "merged_into", "station", "cleared_at"),
        "incident_trail": ("incident",),
        "fault_reports": ("incident", "station"),
    }.items():
        for column in columns:
            op.create_index(f"{table}_{column}_ix", table, [column])
