"""Create the tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

INSTANT = sa.DateTime(timezone=True).with_variant(sa.BigInteger(), "sqlite")
NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "alert_sequence",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("last", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="alert_sequence_pk"),
    )
    op.create_table(
        "alerts",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("sequence", sa.BigInteger(), nullable=False),
        sa.Column("changed_at", INSTANT, nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("acknowledged_by", sa.Text()),
        sa.Column("closed_by", sa.Text()),
        sa.Column("withdrawn", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("station", NAME, nullable=False),
        sa.Column("variable", sa.Text(), nullable=False),
        sa.Column("sensor", NAME, nullable=False),
        sa.Column("cause", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("started_at", sa.Integer(), nullable=False),
        sa.Column("raised_at", sa.Integer(), nullable=False),
        sa.Column("confirmed_at", sa.Integer()),
        sa.Column("cleared_at", sa.Integer()),
        sa.Column("size", sa.Double()),
        sa.Column("severity", sa.Text(), nullable=False),
        sa.Column("neighbours", sa.Integer(), nullable=False),
        sa.Column("detail", sa.Text(), nullable=False),
        sa.Column("incident", sa.Text()),
        sa.PrimaryKeyConstraint("id", name="alerts_pk"),
        sa.UniqueConstraint("sequence", name="alerts_sequence_uq"),
    )
    op.create_index("alerts_cleared_at_ix", "alerts", ["cleared_at"])
    op.create_index("alerts_sensor_ix", "alerts", ["sensor"])
    op.create_index("alerts_state_ix", "alerts", ["state"])
    op.create_index("alerts_station_ix", "alerts", ["station"])

    op.create_table(
        "changed_hours",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("first", sa.Integer(), nullable=False),
        sa.Column("last", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="changed_hours_pk"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "checkpoints",
        sa.Column("stop", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("folder", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("stop", name="checkpoints_pk"),
    )
    op.create_table(
        "feeds",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("watermark", INSTANT),
        sa.Column("newest_reading", INSTANT),
        sa.Column("attempted_at", INSTANT),
        sa.Column("succeeded_at", INSTANT),
        sa.Column("failing_since", INSTANT),
        sa.Column("error", sa.Text()),
        sa.PrimaryKeyConstraint("name", name="feeds_pk"),
    )
    op.create_table(
        "heartbeats",
        sa.Column("job", sa.Text(), nullable=False),
        sa.Column("worker", sa.Text()),
        sa.Column("started_at", INSTANT),
        sa.Column("succeeded_at", INSTANT),
        sa.Column("seconds", sa.Double()),
        sa.Column("failing_since", INSTANT),
        sa.Column("error", sa.Text()),
        sa.PrimaryKeyConstraint("job", name="heartbeats_pk"),
    )
    op.create_table(
        "model_versions",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("folder", sa.Text(), nullable=False),
        sa.Column("created_at", INSTANT, nullable=False),
        sa.Column("start", sa.Integer(), nullable=False),
        sa.Column("stop", sa.Integer(), nullable=False),
        sa.Column("settings", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("figures", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("comparison", sa.JSON(none_as_null=True)),
        sa.Column("live", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("pinned", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("damage", sa.Text()),
        sa.Column("pruned_at", INSTANT),
        sa.PrimaryKeyConstraint("id", name="model_versions_pk"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "outbox",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("channel", sa.Text(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.Column("created_at", INSTANT, nullable=False),
        sa.Column("due_at", INSTANT),
        sa.Column("sent_at", INSTANT),
        sa.Column("attempts", sa.Integer(), server_default="0", nullable=False),
        sa.Column("error", sa.Text()),
        sa.PrimaryKeyConstraint("id", name="outbox_pk"),
        sa.UniqueConstraint("subject", "channel", name="outbox_subject_channel_uq"),
    )
    op.create_index("outbox_due_at_ix", "outbox", ["due_at"])

    op.create_table(
        "readings",
        sa.Column("station", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("air_temp", sa.REAL()),
        sa.Column("dew_point", sa.REAL()),
        sa.Column("road_temp", sa.REAL()),
        sa.Column("subsurface_temp", sa.REAL()),
        sa.Column("humidity", sa.REAL()),
        sa.Column("wind_speed", sa.REAL()),
        sa.Column("wind_gust", sa.REAL()),
        sa.Column("wind_dir", sa.REAL()),
        sa.Column("pressure", sa.REAL()),
        sa.Column("visibility", sa.REAL()),
        sa.Column("precip_rate", sa.REAL()),
        sa.Column("freeze_point", sa.REAL()),
        sa.Column("grip", sa.REAL()),
        sa.Column("precip_type", sa.SmallInteger()),
        sa.Column("surface_state", sa.SmallInteger()),
        sa.Column("time", INSTANT, nullable=False),
        sa.Column("wording", sa.BigInteger()),
        sa.Column("twins", sa.Text()),
        sa.PrimaryKeyConstraint("station", "time", name="readings_pk"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "scoring",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("start", sa.Integer()),
        sa.Column("stop", sa.Integer()),
        sa.Column("redo_from", sa.Integer()),
        sa.Column("watching_from", sa.Integer()),
        sa.Column("scored_at", INSTANT),
        sa.PrimaryKeyConstraint("id", name="scoring_pk"),
    )
    op.create_table(
        "sessions",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("token", sa.Text(), nullable=False),
        sa.Column("expires_at", INSTANT, nullable=False),
        sa.PrimaryKeyConstraint("digest", name="sessions_pk"),
    )
    op.create_table(
        "stations",
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("id", NAME, nullable=False),
        sa.Column("name", sa.Text()),
        sa.Column("kind", sa.Text(), server_default="rwis", nullable=False),
        sa.Column("district", sa.Text()),
        sa.Column("route", sa.Text()),
        sa.Column("source", sa.Text()),
        sa.Column("lat", sa.Double()),
        sa.Column("lon", sa.Double()),
        sa.Column("elevation", sa.Double()),
        sa.Column("milepost", sa.Double()),
        sa.Column("moved_at", INSTANT),
        sa.Column("retired_at", INSTANT),
        sa.PrimaryKeyConstraint("number", name="stations_pk"),
        sa.UniqueConstraint("id", name="stations_id_uq"),
    )
    op.create_table(
        "statuses",
        sa.Column("sensor", NAME, nullable=False),
        sa.Column("hour", sa.Integer(), nullable=False),
        sa.Column("version", sa.Integer()),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("why", sa.Text(), nullable=False),
        sa.Column("observed", sa.REAL()),
        sa.Column("expected", sa.REAL()),
        sa.Column("low", sa.REAL()),
        sa.Column("high", sa.REAL()),
        sa.Column("regression", sa.REAL()),
        sa.Column("observed_class", sa.REAL()),
        sa.Column("classification", sa.REAL()),
        sa.Column("hmm", sa.REAL()),
        sa.PrimaryKeyConstraint("sensor", name="statuses_pk"),
    )
    op.create_table(
        "tokens",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("created_at", INSTANT, nullable=False),
        sa.Column("revoked_at", INSTANT),
        sa.PrimaryKeyConstraint("id", name="tokens_pk"),
        sa.UniqueConstraint("digest", name="tokens_digest_uq"),
        sa.UniqueConstraint("name", name="tokens_name_uq"),
    )
    op.create_table(
        "verdicts",
        sa.Column("station", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("start", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("hours", sa.Integer(), nullable=False),
        sa.Column("format", sa.SmallInteger(), nullable=False),
        sa.Column("version", sa.Integer()),
        sa.Column("columns", sa.Text(), nullable=False),
        sa.Column("codes", sa.LargeBinary(), nullable=False),
        sa.Column("numbers", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("station", "start", name="verdicts_pk"),
    )
    op.create_index("verdicts_start_ix", "verdicts", ["start"])

    op.create_table(
        "wordings",
        sa.Column("id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("texts", sa.JSON(none_as_null=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name="wordings_pk"),
    )
    op.create_table(
        "activations",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("hour", sa.Integer(), nullable=False),
        sa.Column("at", INSTANT, nullable=False),
        sa.Column("actor", sa.Text()),
        sa.ForeignKeyConstraint(["version"], ["model_versions.id"], name="activations_version_fk"),
        sa.PrimaryKeyConstraint("id", name="activations_pk"),
    )
    op.create_table(
        "alert_trail",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("alert", sa.Integer(), nullable=False),
        sa.Column("at", INSTANT, nullable=False),
        sa.Column("actor", sa.Text()),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("note", sa.Text()),
        sa.ForeignKeyConstraint(["alert"], ["alerts.id"], name="alert_trail_alert_fk", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name="alert_trail_pk"),
    )
    op.create_index("alert_trail_alert_ix", "alert_trail", ["alert"])

    op.create_table(
        "orders",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("station", NAME, nullable=False),
        sa.Column("column", sa.Text()),
        sa.Column("start", sa.Integer(), nullable=False),
        sa.Column("stop", sa.Integer()),
        sa.Column("actor", sa.Text()),
        sa.Column("note", sa.Text()),
        sa.Column("created_at", INSTANT, nullable=False),
        sa.ForeignKeyConstraint(["station"], ["stations.id"], name="orders_station_fk"),
        sa.PrimaryKeyConstraint("id", name="orders_pk"),
        sqlite_autoincrement=True,
    )
    op.create_index("orders_station_ix", "orders", ["station"])

    op.create_table(
        "sensors",
        sa.Column("id", NAME, nullable=False),
        sa.Column("station", NAME, nullable=False),
        sa.Column("column", sa.Text(), nullable=False),
        sa.Column("variable", sa.Text(), nullable=False),
        sa.Column("neighbours", sa.JSON(none_as_null=True)),
        sa.ForeignKeyConstraint(["station"], ["stations.id"], name="sensors_station_fk"),
        sa.PrimaryKeyConstraint("id", name="sensors_pk"),
    )
    op.create_index("sensors_station_ix", "sensors", ["station"])

    op.create_table(
        "training_runs",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("unfinished", sa.Boolean()),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("actor", sa.Text()),
        sa.Column("stations", sa.JSON(none_as_null=True)),
        sa.Column("until", sa.Integer()),
        sa.Column("requested_at", INSTANT, nullable=False),
        sa.Column("started_at", INSTANT),
        sa.Column("finished_at", INSTANT),
        sa.Column("attempts", sa.Integer(), server_default="0", nullable=False),
        sa.Column("step", sa.Text()),
        sa.Column("progress", sa.Double(), server_default="0", nullable=False),
        sa.Column("message", sa.Text()),
        sa.Column("version", sa.Integer()),
        sa.ForeignKeyConstraint(["version"], ["model_versions.id"], name="training_runs_version_fk"),
        sa.PrimaryKeyConstraint("id", name="training_runs_pk"),
        sa.UniqueConstraint("unfinished", name="training_runs_unfinished_uq"),
    )
    op.execute("INSERT INTO alert_sequence (id, last) VALUES (1, 0)")
    op.execute("INSERT INTO scoring (id, revision) VALUES (1, 0)")
