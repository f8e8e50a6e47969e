"""Exporting spans as the standard `OTEL_*` variables say. This module needs the `otel` extra."""

from importlib.metadata import version

from opentelemetry.context import Context
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import Span, SpanProcessor, TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExporter


class _WithoutQuery(SpanProcessor):
    """FastAPI records the query, which holds references, and keys that were sent there in error."""

    def on_start(self, span: Span, parent_context: Context | None = None) -> None:
        if span.attributes and "url.query" in span.attributes:
            span.set_attribute("url.query", "REDACTED")


def provider(protocol: str) -> TracerProvider:
    """Raises `ValueError` for a variable that can't be followed."""
    ours = Resource({"service.name": "hpnet", "service.version": version("hpnet")})
    resource = Resource.create(ours.merge(OTELResourceDetector().detect()).attributes)
    made = TracerProvider(resource=resource, shutdown_on_exit=False)
    made.add_span_processor(_WithoutQuery())
    made.add_span_processor(BatchSpanProcessor(_exporter(protocol)))
    return made


def _exporter(protocol: str) -> SpanExporter:
    if protocol == "http/protobuf":
        from opentelemetry.exporter.otlp.proto.http import trace_exporter as over_http

        return over_http.OTLPSpanExporter()
    if protocol == "grpc":
        from opentelemetry.exporter.otlp.proto.grpc import trace_exporter as over_grpc

        return over_grpc.OTLPSpanExporter()
    raise ValueError(f"Set OTEL_EXPORTER_OTLP_PROTOCOL to http/protobuf or grpc, not {protocol}.")
