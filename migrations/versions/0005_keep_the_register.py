"""Keep the register, field checks, stations' former ids, and the order of webhooks' events."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

INSTANT = sa.DateTime(timezone=True).with_variant(sa.BigInteger(), "sqlite")
NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.add_column("outbox", sa.Column("thread", sa.Text()))
    op.create_table(
        "webhooks",
        sa.Column("channel", sa.Text(), nullable=False),
        sa.Column("last", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("channel", name="webhooks_pk"),
    )
    op.create_table(
        "instruments",
        sa.Column("station", NAME, nullable=False),
        sa.Column("instrument", NAME, nullable=False),
        *(sa.Column(name, sa.Text()) for name in ("make", "model", "serial")),
        *(sa.Column(name, sa.Date()) for name in ("installed", "calibration_due")),
        sa.PrimaryKeyConstraint("station", "instrument", name="instruments_pk"),
        sa.ForeignKeyConstraint(["station"], ["stations.id"], name="instruments_station_fk"),
    )
    op.create_table(
        "instrument_log",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("station", NAME, nullable=False),
        sa.Column("instrument", NAME, nullable=False),
        sa.Column("at", INSTANT, nullable=False),
        sa.Column("replaced", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("hour", sa.Integer()),
        sa.Column("changes", sa.JSON(), nullable=False),
        sa.Column("actor", sa.Text()),
        sa.Column("note", sa.Text()),
        sa.PrimaryKeyConstraint("id", name="instrument_log_pk"),
        sa.ForeignKeyConstraint(["station"], ["stations.id"], name="instrument_log_station_fk"),
    )
    op.create_table(
        "field_checks",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("sensor", NAME, nullable=False),
        sa.Column("time", INSTANT, nullable=False),
        sa.Column("reference", sa.Double(), nullable=False),
        sa.Column("observed", sa.Double()),
        sa.Column("result", sa.Text(), nullable=False),
        sa.Column("incident", sa.Integer()),
        sa.Column("note", sa.Text()),
        sa.Column("actor", sa.Text()),
        sa.Column("created_at", INSTANT, nullable=False),
        sa.PrimaryKeyConstraint("id", name="field_checks_pk"),
        sa.ForeignKeyConstraint(["sensor"], ["sensors.id"], name="field_checks_sensor_fk"),
        sa.ForeignKeyConstraint(
            ["incident"], ["incidents.id"], name="field_checks_incident_fk", ondelete="SET NULL"
        ),
    )
    op.create_table(
        "renames",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("old", NAME, nullable=False),
        sa.Column("new", NAME, nullable=False),
        sa.Column("displaced", NAME),
        sa.Column("at", INSTANT, nullable=False),
        sa.Column("actor", sa.Text()),
        sa.PrimaryKeyConstraint("id", name="renames_pk"),
    )
    for table, column in (
        ("outbox", "thread"),
        ("instrument_log", "station"),
        ("field_checks", "sensor"),
        ("field_checks", "result"),
    ):
        op.create_index(f"{table}_{column}_ix", table, [column])
