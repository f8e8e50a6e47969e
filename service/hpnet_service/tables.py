"""The tables as they are today. Each change to them needs a file in `migrations/versions`."""

from sqlalchemy import JSON, Column, DateTime, Double, Integer, MetaData, Table, Text

metadata = MetaData()

# Append-only. The last row is what every replica serves; a model's last row is its policy.
policies = Table(
    "policies",
    metadata,
    Column("version", Integer, primary_key=True, autoincrement=False),
    Column("at", DateTime(timezone=True), nullable=False),
    Column("who", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("model", Text, nullable=False, index=True),
    Column("bundle", Text, nullable=False),
    Column("intent", JSON, nullable=False),
    Column("threshold", Double, nullable=False),
)

# The arguments of each start that had new ones.
starts = Table(
    "starts",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("model", Text, nullable=False),
    Column("change", JSON, nullable=False),
)
