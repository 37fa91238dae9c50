"""The commands find their server as the `jurat` package does."""

from jurat.connection import connect, remember_local_server

__all__ = ["connect", "remember_local_server"]
