"""Whether a worker traces, as the standard `OTEL_*` variables say."""

import logging
import os
import threading
import time
from typing import TYPE_CHECKING

from opentelemetry import trace

from hpnet.errors import need_extra
from hpnet_service.errors import StartError
from hpnet_service.telemetry.spans import Trace

if TYPE_CHECKING:
    from opentelemetry.sdk.trace import TracerProvider

_LAST_EXPORT_SECONDS = 3

log = logging.getLogger(__name__)


class Tracing:
    """Make it after a fork, since it has a thread and connections."""

    def __init__(self) -> None:
        self.provider = _provider()
        self._tracer = self.provider.get_tracer("hpnet") if self.provider else None

    def current(self) -> Trace | None:
        """The trace of the request that is being handled, if it is sampled."""
        if self._tracer is None or not (span := trace.get_current_span()).is_recording():
            return None
        epoch = time.time_ns() - time.perf_counter_ns()
        return Trace(self._tracer, trace.set_span_in_context(span), epoch)

    def close(self) -> None:
        if self.provider:  # a collector that is away must not hold up the exit
            thread = threading.Thread(target=self.provider.shutdown, daemon=True)
            thread.start()
            thread.join(_LAST_EXPORT_SECONDS)


def _variable(name: str) -> str:
    return os.environ.get(f"OTEL_{name}", "").strip().lower()


def _otlp(name: str) -> str:
    return _variable(f"EXPORTER_OTLP_TRACES_{name}") or _variable(f"EXPORTER_OTLP_{name}")


def _provider() -> "TracerProvider | None":
    """Platforms set these variables for every container, so none of them stops a start."""
    exporters = _variable("TRACES_EXPORTER") or ("otlp" if _otlp("ENDPOINT") else "none")
    if exporters == "none" or _variable("SDK_DISABLED") == "true":
        return None
    try:
        if "otlp" not in map(str.strip, exporters.split(",")):
            raise ValueError(f"Set OTEL_TRACES_EXPORTER to otlp or none, not {exporters}.")
        need_extra("otel", ["opentelemetry.sdk", "opentelemetry.exporter"], "Tracing", StartError)
        from hpnet_service.telemetry import otlp

        return otlp.provider(_otlp("PROTOCOL") or "http/protobuf")
    except ImportError as error:
        cause = f"Part of the `otel` extra is missing: {error}."
    except (StartError, ValueError, OSError) as error:
        cause = str(error)
    log.warning("OTEL_* variables ask for traces, but none will be sent. %s", cause)
    return None
