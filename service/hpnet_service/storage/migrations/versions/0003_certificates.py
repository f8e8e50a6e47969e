"""Each policy as it was resolved, and what admins have set."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("policies", sa.Column("precision", sa.Text))
    op.add_column("policies", sa.Column("resolved", sa.JSON, nullable=False, server_default="{}"))
    op.add_column("policies", sa.Column("pinned", sa.JSON))
