"""Keep daily means and residuals, give a drift its rate, and tell a move from a replacement."""

from datetime import datetime

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.add_column("alerts", sa.Column("rate", sa.Double()))
    op.execute("""UPDATE orders SET action = 'moved' WHERE action = 'replaced' AND "column" IS NULL""")
    op.create_table(
        "daily_means",
        sa.Column("start", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("sensor", NAME, nullable=False),
        sa.Column("means", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("start", "sensor", name="daily_means_pk"),
    )
    op.create_table(
        "daily_residuals",
        sa.Column("sensor", NAME, nullable=False),
        sa.Column("start", sa.Integer(), nullable=False),
        sa.Column("limit", sa.REAL(), nullable=False),
        sa.Column("residuals", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("sensor", name="daily_residuals_pk"),
    )
    stale_days = op.create_table(
        "stale_days",
        sa.Column("day", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("changes", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("day", name="stale_days_pk"),
    )
    first, last = op.get_bind().execute(sa.text("SELECT min(time), max(time) FROM readings")).one()
    if first is not None:
        op.bulk_insert(stale_days, [{"day": day, "changes": 1} for day in range(_day(first), _day(last) + 2)])


def _day(time: datetime | int) -> int:
    """SQLite holds microseconds since 1970."""
    return int((time.timestamp() if isinstance(time, datetime) else time / 1e6) // 86_400)
