"""Keep each sensor's detectable error."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column("statuses", sa.Column("detectable_error", sa.REAL()))
