"""Keep a flag for each reading. Those stored already are only queued, so the upgrade takes no time."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

INSTANT = sa.DateTime(timezone=True).with_variant(sa.BigInteger(), "sqlite")
NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "flags",
        sa.Column("station", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("day", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("sequence", sa.BigInteger(), nullable=False),
        sa.Column("readings", sa.Integer(), nullable=False),
        sa.Column("columns", sa.Text(), nullable=False),
        sa.Column("cells", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("station", "day", name="flags_pk"),
    )
    op.create_index("flags_sequence_ix", "flags", ["sequence"])
    op.create_table(
        "flag_sequence",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("last", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="flag_sequence_pk"),
    )
    op.create_table(
        "latest",
        sa.Column("sensor", NAME, nullable=False),
        sa.Column("time", INSTANT, nullable=False),
        sa.Column("interval_seconds", sa.REAL()),
        sa.Column("observed", sa.REAL(), nullable=False),
        sa.Column("code", sa.Integer(), nullable=False),
        sa.Column("estimate", sa.REAL()),
        sa.PrimaryKeyConstraint("sensor", name="latest_pk"),
        sqlite_with_rowid=False,
    )
    if op.get_bind().dialect.name == "postgresql":
        # Every row changes with every push. With room on its own page, the table does not grow.
        op.execute("ALTER TABLE latest SET (fillfactor = 45)")
    op.create_table(
        "unflagged",
        sa.Column("station", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("resume_at", INSTANT),
        sa.Column("needs_position", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.PrimaryKeyConstraint("station", name="unflagged_pk"),
    )
    op.execute("INSERT INTO flag_sequence (id, last) VALUES (1, 0)")
    op.execute("INSERT INTO unflagged (station) SELECT number FROM stations")
