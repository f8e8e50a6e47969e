"""What `/docs` shows."""

from hpnet_service.http.openapi.schema import describe

__all__ = ["describe"]
