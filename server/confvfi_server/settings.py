"""Every setting of the relay: flag, then CONFVFI_* variable, then file, then default."""

import os
import re
import tomllib
from collections.abc import Iterable
from difflib import get_close_matches
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    Field,
    FilePath,
    IPvAnyAddress,
    SecretStr,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict, SettingsError

from confvfi.errors import ConfvfiError
from confvfi_server.bridges.config import BridgeConfig

_PREFIX = "CONFVFI_"
_SERVICE_LINK = re.compile(r"CONFVFI_(\w+_)?(SERVICE_(HOST|PORT\w*)|PORT_\d+_(TCP|UDP)\w*)")
_MAKE_ONE = "`confvfi token --new-admin` makes one"


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


_Port = Annotated[int, Field(ge=1024, le=65535)]
_Origin = Annotated[str, Field(pattern=r"^(\*|https?://[a-z0-9.:\[\]-]+)$")]
Fps = Annotated[float, Field(ge=1, le=120)]
BudgetMs = Annotated[float, Field(ge=0, le=1000)]


class IceServer(BaseModel, extra="forbid", frozen=True):
    url: str = Field(pattern=r"^(stun|turn)s?:[\w.:?=\[\]-]+$")
    username: str | None = None
    credential: SecretStr | None = None

    @model_validator(mode="after")
    def _fits_a_header(self) -> Self:
        if self.url.startswith("turn") and not (self.username and self.credential):
            raise ValueError("a TURN server needs a username and a credential")
        secret = self.credential.get_secret_value() if self.credential else ""
        if not re.fullmatch("[ -~]*", f"{self.url}{self.username}{secret}"):
            raise ValueError("the url, username and credential must be printable ASCII")
        return self


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=_PREFIX, extra="forbid", frozen=True)

    fps: Fps = 30
    model: str = "auto"
    device: str = "auto"
    budget_ms: BudgetMs = 150
    workers: int = Field(0, ge=0, le=256)
    media_processes: int = Field(0, ge=0, le=256)

    host: str = Field("127.0.0.1", min_length=1)
    port: int = Field(8080, ge=0, le=65535)
    tls_cert: FilePath | None = None
    tls_key: FilePath | None = None
    admin_token: SecretStr | None = None
    allowed_origins: list[_Origin] = []

    media_addresses: list[IPvAnyAddress] = []
    media_interfaces: list[str] = []
    media_ports: tuple[_Port, _Port] = (32768, 60999)
    public_ip: IPvAnyAddress | None = None
    ice_servers: list[IceServer] = []
    bridges: list[BridgeConfig] = []

    max_streams: int = Field(64, ge=1)
    max_viewers: int = Field(100, ge=1)
    max_room_size: int = Field(12, ge=1)
    max_half_open: int = Field(256, ge=1)
    max_requests_per_s: int = Field(100, ge=1)
    peer_timeout_s: float = Field(8, gt=0, allow_inf_nan=False)
    drain_s: float = Field(30, ge=0, allow_inf_nan=False)

    log_format: Literal["text", "json"] = "text"
    log_level: Literal["info", "warning", "error"] = "warning"

    def url(self, port: int) -> str:
        """The address to open, as far as the relay can know it."""
        host = str(self.public_ip or "localhost") if self.host in ("0.0.0.0", "::") else self.host
        host = f"[{host}]" if ":" in host else host
        return f"{'https' if self.tls_cert else 'http'}://{host}:{port}"

    @classmethod
    def settings_customise_sources(cls, settings_cls: Any, *_: Any, **sources: Any) -> Any:
        return (sources["init_settings"],)  # load_settings reads the variables

    @field_validator("admin_token")
    @classmethod
    def _hard_to_guess(cls, token: SecretStr | None) -> SecretStr | None:
        if token is None:
            return None
        secret = token.get_secret_value().strip()  # one from a file ends in a newline
        if not re.fullmatch("[!-~]{24,}", secret):
            raise ValueError(f"it must be 24 or more ASCII characters with no spaces; {_MAKE_ONE}")
        return SecretStr(secret)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.admin_token is None and not is_loopback(self.host):
            cause = f"host: {self.host} is not a loopback address, so admin_token must be set"
            raise ValueError(f"{cause}; {_MAKE_ONE}")
        if self.admin_token is None and "*" in self.allowed_origins:
            raise ValueError("allowed_origins: * lets every site in, so admin_token must be set")
        if (self.tls_cert is None) != (self.tls_key is None):
            raise ValueError("tls_cert and tls_key must be set together")
        if self.media_ports[0] > self.media_ports[1]:
            raise ValueError("media_ports: give the lowest port, then the highest")
        return self


def load_settings(config: Path | None = None, **flags: Any) -> Settings:
    """Flags that are None were not given."""
    links = {name for name, value in os.environ.items() if _is_service_link(name, value)}
    for name in sorted(os.environ.keys() - links):
        key = name.upper().removeprefix(_PREFIX).lower()
        if name.upper().startswith(_PREFIX) and key not in Settings.model_fields:
            raise ConfvfiError(f"{name} is not a setting{_hint(key)}")
    given = {name: value for name, value in flags.items() if value is not None}
    try:
        variables = EnvSettingsSource(Settings)()
        if f"{_PREFIX}PORT" in links:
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
    address = name.startswith(_PREFIX) and value.startswith(("tcp://", "udp://"))
    return (address and name.endswith("_PORT")) or _SERVICE_LINK.fullmatch(name) is not None


def _hint(key: str) -> str:
    close = get_close_matches(key, Settings.model_fields, 1)
    return f"; did you mean {close[0]}?" if close else ""


def describe_problems(problems: Iterable[Any]) -> str:
    """Pydantic's findings in one line, without the values, which may be secret."""
    return "; ".join(
        f"{'.'.join(map(str, problem['loc']))}: ".lstrip(": ")
        + problem["msg"].removeprefix("Value error, ")
        for problem in problems
    )
