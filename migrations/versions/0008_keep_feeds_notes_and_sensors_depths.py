"""Keep a feed's warning, notes and reach into the past, and a sensor's depth."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

INSTANT = sa.DateTime(timezone=True).with_variant(sa.BigInteger(), "sqlite")


def upgrade() -> None:
    op.add_column("feeds", sa.Column("warning", sa.Text()))
    op.add_column("feeds", sa.Column("notes", sa.JSON(none_as_null=True)))
    op.add_column("feeds", sa.Column("history_from", INSTANT))
    op.add_column("sensors", sa.Column("depth", sa.Double()))
