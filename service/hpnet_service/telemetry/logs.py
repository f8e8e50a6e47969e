"""Logs: JSON lines for machines, plain ones on a terminal."""

import json
import logging
import sys
from contextvars import ContextVar
from datetime import UTC, datetime

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)
trace_id: ContextVar[str | None] = ContextVar("trace_id", default=None)


class JsonFormatter(logging.Formatter):
    """Adds the fields that a call gives as `extra={"facts": {...}}`."""

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "pid": record.process,
            "message": record.getMessage(),
            **getattr(record, "facts", {}),
        }
        for variable in (request_id, trace_id):
            if identity := variable.get():
                line[variable.name] = identity
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps(line, default=str)


def configure(level: str) -> None:
    handler = logging.StreamHandler()
    if not sys.stderr.isatty():
        handler.setFormatter(JsonFormatter())
    # Libraries stay at warnings: below that, some log the data that they handle.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, format="%(message)s", force=True)
    for package in ("hpnet", "hpnet_service", "hpnet_learning"):
        logging.getLogger(package).setLevel(level.upper())
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # it quotes bodies
    logging.captureWarnings(True)
