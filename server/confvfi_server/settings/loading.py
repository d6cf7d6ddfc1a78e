"""Reads the settings: flag, then CONFVFI_* variable, then file, then default."""

import os
import re
import tomllib
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_settings import EnvSettingsSource, SettingsError

from confvfi.errors import ConfvfiError
from confvfi_server.common.errors import describe_problems
from confvfi_server.settings.relay import PREFIX, Settings

_SERVICE_LINK = re.compile(r"CONFVFI_(\w+_)?(SERVICE_(HOST|PORT\w*)|PORT_\d+_(TCP|UDP)\w*)")


def load_settings(config: Path | None = None, **flags: Any) -> Settings:
    """Flags that are None were not given."""
    links = {name for name, value in os.environ.items() if _is_service_link(name, value)}
    for name in sorted(os.environ.keys() - links):
        key = name.upper().removeprefix(PREFIX).lower()
        if name.upper().startswith(PREFIX) and key not in Settings.model_fields:
            raise ConfvfiError(f"{name} is not a setting{_hint(key)}")
    given = {name: value for name, value in flags.items() if value is not None}
    try:
        variables = EnvSettingsSource(Settings)()
        if f"{PREFIX}PORT" in links:
            del variables["port"]
        return Settings(**_read_file(config) | variables | given)
    except SettingsError as error:
        raise ConfvfiError(f"{error}: write a list as JSON") from error
    except ValidationError as error:
        raise ConfvfiError(describe_problems(error.errors())) from error


def _read_file(path: Path | None) -> dict[str, Any]:
    if path is None:
        return {}
    try:
        values = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise ConfvfiError(f"cannot read {path}: {error.strerror}") from error
    except ValueError as error:
        raise ConfvfiError(f"{path} is not valid TOML: {error}") from error
    if unknown := values.keys() - Settings.model_fields.keys():
        raise ConfvfiError(f"{path}: {min(unknown)} is not a setting{_hint(min(unknown))}")
    return values


def _is_service_link(name: str, value: str) -> bool:
    """Kubernetes sets these in every pod beside a Service whose name starts with confvfi."""
    address = name.startswith(PREFIX) and value.startswith(("tcp://", "udp://"))
    return (address and name.endswith("_PORT")) or _SERVICE_LINK.fullmatch(name) is not None


def _hint(key: str) -> str:
    close = get_close_matches(key, Settings.model_fields, 1)
    return f"; did you mean {close[0]}?" if close else ""
