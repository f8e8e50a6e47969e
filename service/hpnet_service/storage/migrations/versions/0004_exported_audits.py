"""How far, in the order drawn, audits have been exported and purged."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    for name in ("audits_exported", "audits_purged"):
        op.add_column("totals", sa.Column(name, sa.BigInteger, nullable=False, server_default="0"))
