"""Keep with the verdicts the hours in which a road read on the wrong side of freezing."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.add_column("verdicts", sa.Column("wrong_side", sa.LargeBinary()))
