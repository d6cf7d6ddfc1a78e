"""Every setting of the relay: flag, then CONFVFI_* variable, then file, then default."""

import os
import tomllib
from ipaddress import ip_address
from pathlib import Path
from typing import Any

from pydantic import Field, IPvAnyAddress, ValidationError, field_validator
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict, SettingsError

from confvfi.errors import ConfvfiError

_PREFIX = "CONFVFI_"


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=_PREFIX, extra="forbid", frozen=True)

    fps: float = Field(30, ge=1, le=120)
    model: str = "auto"
    device: str = "auto"
    budget_ms: float = Field(150, ge=0, le=1000)
    host: str = "127.0.0.1"
    port: int = Field(8080, ge=0, le=65535)
    media_addresses: list[IPvAnyAddress] = []
    max_streams: int = Field(64, ge=1)
    max_viewers: int = Field(100, ge=1)
    peer_timeout_s: float = Field(8, gt=0)

    @field_validator("host")
    @classmethod
    def _only_loopback(cls, host: str) -> str:
        if not is_loopback(host):
            raise ValueError(f"{host} is not a loopback address, and the relay has no log-in")
        return host


def load_settings(config: Path | None = None, **flags: Any) -> Settings:
    """Flags that are None were not given."""
    for name in os.environ:
        key = name.upper().removeprefix(_PREFIX).lower()
        if name.upper().startswith(_PREFIX) and key not in Settings.model_fields:
            raise ConfvfiError(f"{name} is not a setting")
    given = {name: value for name, value in flags.items() if value is not None}
    try:
        return Settings(**_read_file(config) | EnvSettingsSource(Settings)() | given)
    except SettingsError as error:
        raise ConfvfiError(f"{error}: write a list as JSON") from error
    except ValidationError as error:
        raise ConfvfiError("; ".join(map(_describe, error.errors()))) from error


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
        raise ConfvfiError(f"{path}: {min(unknown)} is not a setting")
    return values


def _describe(problem: Any) -> str:
    return f"{problem['loc'][0]}: {problem['msg'].removeprefix('Value error, ')}"
