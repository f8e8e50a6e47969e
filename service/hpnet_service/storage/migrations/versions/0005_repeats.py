"""Counting an image's repeats, and announcing its label to them a page at a time."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    for table, name in (("items", "repeats"), ("items", "repeats_day"), ("results", "ticket")):
        op.add_column(table, sa.Column(name, sa.BigInteger, nullable=False, server_default="0"))
    op.create_index("ix_results_item_id", "results", ["item", "id"])
    op.drop_index("ix_results_item", "results")
    op.create_table(
        "announcements",
        sa.Column("item", sa.Text, primary_key=True),
        sa.Column("revision", sa.BigInteger, nullable=False),
        sa.Column("ticket", sa.BigInteger, nullable=False),
        sa.Column("reached", sa.Text, nullable=False),
    )
