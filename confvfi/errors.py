"""The one exception that users are meant to see."""


class ConfvfiError(Exception):
    """Bad input or set-up. The message is a single line that names the cause."""
