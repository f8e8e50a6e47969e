"""The tables as they are today. Each change to them needs a file in `migrations/versions`."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    false,
)

metadata = MetaData()
_Serial = BigInteger().with_variant(Integer, "sqlite")  # SQLite counts only in an INTEGER
# In the order of code points, the texts that have one prefix are one stretch of an index.
_Ordered = Text().with_variant(Text(collation="C"), "postgresql")

# The last row is what every replica serves; a model's last row is its policy. Rows are only added,
# and only `resolved` grows. `PolicyEntry` describes the columns.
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
    Column("precision", Text),
    Column("resolved", JSON, nullable=False, server_default="{}"),
    Column("pinned", JSON),
)

# The arguments of each start that had new ones.
starts = Table(
    "starts",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("model", Text, nullable=False),
    Column("change", JSON, nullable=False),
)

# From here on, times are Unix seconds.

# One row, which `queue.Totals` describes. It is also the lock that orders all changes.
totals = Table(
    "totals",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("tickets", BigInteger, nullable=False, server_default="0"),
    Column("waiting", BigInteger, nullable=False, server_default="0"),
    Column("waiting_bytes", BigInteger, nullable=False, server_default="0"),
    Column("audits", BigInteger, nullable=False, server_default="0"),
    Column("audit_bytes", BigInteger, nullable=False, server_default="0"),
    Column("labelled", BigInteger, nullable=False, server_default="0"),
    Column("expired", BigInteger, nullable=False, server_default="0"),
    Column("verdicts", BigInteger, nullable=False, server_default="0"),
    Column("verdicts_tested", BigInteger, nullable=False, server_default="0"),
    Column("alarm_after", BigInteger, nullable=False, server_default="0"),
    Column("alarm_since", Double),
    Column("acknowledged_by", Text),
    Column("acknowledged_at", Double),
    Column("audits_exported", BigInteger, nullable=False, server_default="0"),
    Column("audits_purged", BigInteger, nullable=False, server_default="0"),
    Column("draws_after", BigInteger, nullable=False, server_default="0"),
    Column("erasures", BigInteger, nullable=False, server_default="0"),
    Column("erasures_overwritten", BigInteger, nullable=False, server_default="0"),
)

images = Table(
    "images",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("size", Integer, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

class_lists = Table(
    "class_lists",
    metadata,
    Column("id", Text, primary_key=True),
    Column("classes", JSON, nullable=False),
)

# An image under a class list. `place` and `queued_at` are null unless it waits, so that the next
# and the oldest item are each the first entry of an index, whatever the planner's statistics say.
items = Table(
    "items",
    metadata,
    Column("id", Text, primary_key=True),
    Column("digest", Text, nullable=False, index=True),
    Column("class_list", Text, nullable=False),
    Column("size", Integer, nullable=False),
    Column("state", Text, nullable=False),
    Column("audit", Boolean, nullable=False),
    Column("ticket", BigInteger, nullable=False),
    Column("place", BigInteger, index=True),
    Column("queued_at", Double, index=True),
    Column("suggestions", JSON, nullable=False),
    Column("reason", Text),
    Column("hardness", Double, nullable=False),
    Column("reference", Text),
    Column("lease", Text),
    Column("holder", Text),
    Column("leased_until", Double, nullable=False, server_default="0"),
    Column("revision", BigInteger),  # its last row in `labels`
    Column("exported", BigInteger),  # the revision that was last exported
    # How often it was sent again on one UTC day, counted from 1970.
    Column("repeats", BigInteger, nullable=False, server_default="0"),
    Column("repeats_day", BigInteger, nullable=False, server_default="0"),
    Column("erased", Boolean, nullable=False, server_default=false()),  # ever, and not by a purge
)

skips = Table(
    "skips",
    metadata,
    Column("item", Text, primary_key=True),
    Column("who", Text, primary_key=True),
    Column("at", Double, nullable=False),
)

# A row for each request that was queued or audited.
results = Table(
    "results",
    metadata,
    Column("id", Text, primary_key=True),
    Column("item", Text, nullable=False),
    Column("reference", _Ordered, index=True),
    Column("application", Text),  # the name of the key that sent it, if it has one
    Column("at", Double, nullable=False),
    Column("model", Text, nullable=False),
    Column("policy_version", Integer, nullable=False),
    Column("answer", Text),  # null for a rejection
    Column("audit", Boolean, nullable=False),
    Column("probability", Double, nullable=False),  # of being drawn, as an audit or a rejection
    Column("ticket", BigInteger, nullable=False, server_default="0"),  # the order of arrival
    Index("ix_results_item_id", "item", "id"),
)

# Append-only: each change of an item's state or label after it was first queued.
labels = Table(
    "labels",
    metadata,
    Column("revision", _Serial, primary_key=True),
    Column("item", Text, nullable=False, index=True),
    Column("state", Text, nullable=False),
    Column("label", Text),
    Column("proposed", Text),
    Column("who", Text, nullable=False),
    Column("at", Double, nullable=False),
)

# Append-only: each of those changes, once for each result that it concerns.
feed = Table(
    "feed",
    metadata,
    Column("position", _Serial, primary_key=True),
    Column("result", Text, nullable=False),
    Column("revision", BigInteger, nullable=False),
)

# Changes that have yet to reach the feed for some results: those whose id is after `reached`.
announcements = Table(
    "announcements",
    metadata,
    Column("item", Text, primary_key=True),
    Column("revision", BigInteger, nullable=False),
    Column("ticket", BigInteger, nullable=False),  # the last that was given before the change
    Column("reached", Text, nullable=False),
)

# Webhook events that are not yet delivered. Revision 0 is the rejection itself.
deliveries = Table(
    "deliveries",
    metadata,
    Column("result", Text, primary_key=True),
    Column("revision", BigInteger, primary_key=True),
    Column("due", Double, nullable=False, index=True),
    Column("attempts", Integer, nullable=False, server_default="0"),
)

# What was erased in the last minutes. `review.erasure.recent` describes the columns.
erasures = Table(
    "erasures",
    metadata,
    Column("serial", _Serial, primary_key=True),
    Column("at", Double, nullable=False, index=True),
    Column("kind", Text, nullable=False),
    Column("digest", Text, nullable=False),
    Column("length", Integer),
    Column("application", Text),
)

# The audited requests in the order sampled, with all that the statistics read.
audits = Table(
    "audits",
    metadata,
    Column("serial", _Serial, primary_key=True),
    Column("item", Text, nullable=False, index=True),
    Column("at", Double, nullable=False, index=True),
    Column("policy_version", Integer, nullable=False, index=True),
    Column("answer", Text),
    Column("error_bound", Double, nullable=False),
    Column("verdict", Text, nullable=False),  # see `review.audits`
)

# How many images all replicas saw, by the minute, for a week and a day.
traffic = Table(
    "traffic",
    metadata,
    Column("minute", BigInteger, primary_key=True),
    Column("policy_version", Integer, primary_key=True),
    Column("since", Double, nullable=False),
    Column("images", BigInteger, nullable=False),
    Column("rejected", BigInteger, nullable=False),
)

reviewers = Table(
    "reviewers",
    metadata,
    Column("name", Text, primary_key=True),
    Column("token_digest", LargeBinary, nullable=False, unique=True),
    Column("added_at", Double, nullable=False),
    Column("revoked_at", Double),
)

# One row: the lease of the learner that is at work, and the classes that admins have adopted.
learner = Table(
    "learner",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("holder", Text),
    Column("until", Double, nullable=False),
    Column("fault", Text),
    Column("adopted", JSON, nullable=False),
)

# `situation.Round` describes the columns.
rounds = Table(
    "rounds",
    metadata,
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("at", Double, nullable=False),
    Column("seconds", Double, nullable=False),
    Column("outcome", Text, nullable=False),
    Column("version", Integer, nullable=False),
    Column("draws_after", BigInteger, nullable=False),
    Column("intent", JSON, nullable=False),
    Column("classes", JSON, nullable=False),
    Column("labels", BigInteger, nullable=False),
    Column("due", BigInteger, nullable=False),
    Column("needed", BigInteger),
    Column("bundle", Text),
    Column("coverage", Double),
)
