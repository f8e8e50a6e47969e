"""The review queue, results, audits and reviewers."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_Serial = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    totals = op.create_table(
        "totals",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("tickets", sa.BigInteger, nullable=False, server_default="0"),
        sa.Column("waiting", sa.BigInteger, nullable=False, server_default="0"),
        sa.Column("waiting_bytes", sa.BigInteger, nullable=False, server_default="0"),
        sa.Column("audits", sa.BigInteger, nullable=False, server_default="0"),
        sa.Column("audit_bytes", sa.BigInteger, nullable=False, server_default="0"),
        sa.Column("labelled", sa.BigInteger, nullable=False, server_default="0"),
        sa.Column("expired", sa.BigInteger, nullable=False, server_default="0"),
        sa.Column("verdicts", sa.BigInteger, nullable=False, server_default="0"),
        sa.Column("verdicts_tested", sa.BigInteger, nullable=False, server_default="0"),
        sa.Column("alarm_after", sa.BigInteger, nullable=False, server_default="0"),
        sa.Column("alarm_since", sa.Double),
        sa.Column("acknowledged_by", sa.Text),
        sa.Column("acknowledged_at", sa.Double),
    )
    op.create_table(
        "images",
        sa.Column("digest", sa.Text, primary_key=True),
        sa.Column("size", sa.Integer, nullable=False),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "class_lists",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("classes", sa.JSON, nullable=False),
    )
    op.create_table(
        "items",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("digest", sa.Text, nullable=False, index=True),
        sa.Column("class_list", sa.Text, nullable=False),
        sa.Column("size", sa.Integer, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("audit", sa.Boolean, nullable=False),
        sa.Column("ticket", sa.BigInteger, nullable=False),
        sa.Column("place", sa.BigInteger, index=True),
        sa.Column("queued_at", sa.Double, index=True),
        sa.Column("suggestions", sa.JSON, nullable=False),
        sa.Column("reason", sa.Text),
        sa.Column("hardness", sa.Double, nullable=False),
        sa.Column("reference", sa.Text),
        sa.Column("lease", sa.Text),
        sa.Column("holder", sa.Text),
        sa.Column("leased_until", sa.Double, nullable=False, server_default="0"),
        sa.Column("revision", sa.BigInteger),
        sa.Column("exported", sa.BigInteger),
    )
    op.create_table(
        "skips",
        sa.Column("item", sa.Text, primary_key=True),
        sa.Column("who", sa.Text, primary_key=True),
        sa.Column("at", sa.Double, nullable=False),
    )
    op.create_table(
        "results",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("item", sa.Text, nullable=False, index=True),
        sa.Column("reference", sa.Text),
        sa.Column("at", sa.Double, nullable=False),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("policy_version", sa.Integer, nullable=False),
        sa.Column("answer", sa.Text),
        sa.Column("audit", sa.Boolean, nullable=False),
        sa.Column("probability", sa.Double, nullable=False),
    )
    op.create_table(
        "labels",
        sa.Column("revision", _Serial, primary_key=True),
        sa.Column("item", sa.Text, nullable=False, index=True),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("label", sa.Text),
        sa.Column("proposed", sa.Text),
        sa.Column("who", sa.Text, nullable=False),
        sa.Column("at", sa.Double, nullable=False),
    )
    op.create_table(
        "feed",
        sa.Column("position", _Serial, primary_key=True),
        sa.Column("result", sa.Text, nullable=False),
        sa.Column("revision", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "deliveries",
        sa.Column("result", sa.Text, primary_key=True),
        sa.Column("revision", sa.BigInteger, primary_key=True),
        sa.Column("due", sa.Double, nullable=False, index=True),
        sa.Column("attempts", sa.Integer, nullable=False, server_default="0"),
    )
    op.create_table(
        "audits",
        sa.Column("serial", _Serial, primary_key=True),
        sa.Column("item", sa.Text, nullable=False, index=True),
        sa.Column("at", sa.Double, nullable=False, index=True),
        sa.Column("policy_version", sa.Integer, nullable=False, index=True),
        sa.Column("answer", sa.Text),
        sa.Column("error_bound", sa.Double, nullable=False),
        sa.Column("verdict", sa.Text, nullable=False),
    )
    op.create_table(
        "traffic",
        sa.Column("minute", sa.BigInteger, primary_key=True),
        sa.Column("policy_version", sa.Integer, primary_key=True),
        sa.Column("since", sa.Double, nullable=False),
        sa.Column("images", sa.BigInteger, nullable=False),
        sa.Column("rejected", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "reviewers",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("token_digest", sa.LargeBinary, nullable=False, unique=True),
        sa.Column("added_at", sa.Double, nullable=False),
        sa.Column("revoked_at", sa.Double),
    )
    op.bulk_insert(totals, [{"id": 1}])
    if op.get_bind().dialect.name == "postgresql":  # which would try to compress every JPEG
        op.execute("ALTER TABLE images ALTER COLUMN data SET STORAGE EXTERNAL")
