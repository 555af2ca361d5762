"""Keep with the verdicts the hours on the wrong side of freezing, and index what every page asks for."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.add_column("verdicts", sa.Column("wrong_side", sa.LargeBinary()))
    op.create_index("sensors_variable_ix", "sensors", ["variable"])
    op.create_index("orders_action_stop_ix", "orders", ["action", "stop"])
    reasoned = sa.text("why <> ''")
    op.create_index("statuses_why_ix", "statuses", ["why"], postgresql_where=reasoned, sqlite_where=reasoned)
