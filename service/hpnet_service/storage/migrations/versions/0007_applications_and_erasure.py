"""Whose each result is, finding results by reference, and what an erasure leaves on record."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("results", sa.Column("application", sa.Text))
    if op.get_bind().dialect.name == "postgresql":
        op.alter_column("results", "reference", type_=sa.Text(collation="C"))
    op.create_index("ix_results_reference", "results", ["reference"])
    for name in ("erasures", "erasures_overwritten"):
        op.add_column("totals", sa.Column(name, sa.BigInteger, nullable=False, server_default="0"))
    erased = sa.Column("erased", sa.Boolean, nullable=False, server_default=sa.false())
    op.add_column("items", erased)
    # A purge takes only what was exported or has expired.
    op.execute(
        "UPDATE items SET erased = TRUE WHERE state IN ('labelled', 'deleted') AND exported IS "
        "NULL AND NOT EXISTS (SELECT 1 FROM images WHERE images.digest = items.digest)"
    )
    op.create_table(
        "erasures",
        sa.Column("serial", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("at", sa.Double, nullable=False, index=True),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("length", sa.Integer),
        sa.Column("application", sa.Text),
    )
