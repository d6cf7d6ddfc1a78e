"""Every setting of the relay, with its default and its limits."""

import re
from ipaddress import ip_address
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    Field,
    FilePath,
    IPvAnyAddress,
    SecretStr,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, SettingsConfigDict

from confvfi_server.common.schemas import BudgetMs, Fps
from confvfi_server.settings.bridges import BridgeConfig

PREFIX = "CONFVFI_"
_MAKE_ONE = "`confvfi token --new-admin` makes one"


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


_Port = Annotated[int, Field(ge=1024, le=65535)]
_Origin = Annotated[str, Field(pattern=r"^(\*|https?://[a-z0-9.:\[\]-]+)$")]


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
    model_config = SettingsConfigDict(env_prefix=PREFIX, extra="forbid", frozen=True)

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
