"""The settings of the relay and of its bridges."""

from confvfi_server.settings.loading import load_settings
from confvfi_server.settings.relay import IceServer, Settings, is_loopback

__all__ = ["IceServer", "Settings", "is_loopback", "load_settings"]
