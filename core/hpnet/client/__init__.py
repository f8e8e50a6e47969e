"""A server, from Python."""

from hpnet.client.client import Client
from hpnet.client.connection import ServerError

__all__ = ["Client", "ServerError"]
