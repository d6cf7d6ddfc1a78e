"""Log lines on standard error, as text or as one JSON object each."""

import json
import logging
import re
from datetime import UTC, datetime

from confvfi_server.settings import Settings

_FIELDS = ("event", "stream", "summary")
_SIGNED_TOKEN = r"eyJ[\w-]+\.[\w-]+\.[\w-]+"


class Formatter(logging.Formatter):
    """Nothing here logs a token, but a library's traceback might, so they are struck out."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self._as_json = settings.log_format == "json"
        admin = [re.escape(settings.admin_token.get_secret_value())] if settings.admin_token else []
        self._tokens = re.compile("|".join([_SIGNED_TOKEN, *admin]))

    def format(self, record: logging.LogRecord) -> str:
        message = self._tokens.sub("[token]", super().format(record))
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        level = record.levelname.lower()
        if not self._as_json:
            return f"{time} {level}: {message}"
        fields = {name: value for name in _FIELDS if (value := getattr(record, name, None))}
        return json.dumps(
            {"time": time, "level": level, "logger": record.name, "message": message} | fields
        )


def start_logging(settings: Settings) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(Formatter(settings))
    # Below warnings, libraries log URLs and ICE passwords.
    logging.basicConfig(
        level="ERROR" if settings.log_level == "error" else "WARNING",
        force=True,
        handlers=[handler],
    )
    logging.captureWarnings(True)
    for package in ("confvfi", "confvfi_server"):
        logging.getLogger(package).setLevel(settings.log_level.upper())
