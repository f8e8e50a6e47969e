"""The learner's lease and rounds, and where the draws after an alarm begin."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    after = sa.Column("draws_after", sa.BigInteger, nullable=False, server_default="0")
    op.add_column("totals", after)
    # Of an earlier alarm, only the acknowledgement is on record.
    op.execute(
        "UPDATE totals SET draws_after = CASE WHEN alarm_since IS NULL THEN alarm_after "
        "ELSE (SELECT coalesce(max(serial), 0) FROM audits) END"
    )
    learner = op.create_table(
        "learner",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("holder", sa.Text),
        sa.Column("until", sa.Double, nullable=False),
        sa.Column("fault", sa.Text),
        sa.Column("adopted", sa.JSON, nullable=False),
    )
    op.bulk_insert(learner, [{"id": 1, "until": 0, "adopted": []}])
    op.create_table(
        "rounds",
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("at", sa.Double, nullable=False),
        sa.Column("seconds", sa.Double, nullable=False),
        sa.Column("outcome", sa.Text, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("draws_after", sa.BigInteger, nullable=False),
        sa.Column("intent", sa.JSON, nullable=False),
        sa.Column("classes", sa.JSON, nullable=False),
        sa.Column("labels", sa.BigInteger, nullable=False),
        sa.Column("due", sa.BigInteger, nullable=False),
        sa.Column("needed", sa.BigInteger),
        sa.Column("bundle", sa.Text),
        sa.Column("coverage", sa.Double),
    )
