"""The demo page: static files that the service serves."""
