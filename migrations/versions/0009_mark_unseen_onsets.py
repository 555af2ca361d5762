"""Mark the alerts whose fault was there from the first hour in view."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("alerts", sa.Column("at_least", sa.Boolean(), server_default=sa.false(), nullable=False))
    op.execute(
        "UPDATE alerts SET at_least = true WHERE started_at - (SELECT start FROM scoring) BETWEEN 0 AND 2"
    )
