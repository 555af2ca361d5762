"""Remember operators' corrections, roll-backs, ends of maintenance and last forms, and stray readings."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

INSTANT = sa.DateTime(timezone=True).with_variant(sa.BigInteger(), "sqlite")


def upgrade() -> None:
    op.add_column("stations", sa.Column("corrected", sa.JSON(none_as_null=True)))
    op.add_column("orders", sa.Column("ended_at", INSTANT))
    op.add_column("scoring", sa.Column("early_strays", sa.Text()))
    op.add_column("scoring", sa.Column("late_strays", sa.Text()))
    op.add_column("sessions", sa.Column("last_form", sa.Text()))
    op.add_column(
        "activations", sa.Column("rolled_back", sa.Boolean(), server_default=sa.false(), nullable=False)
    )
