"""Keep which predictors object to each sensor's newest reading."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("statuses", sa.Column("flagged", sa.SmallInteger(), server_default="0", nullable=False))
