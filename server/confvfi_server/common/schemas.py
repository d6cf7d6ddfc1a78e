"""A stream as the control API shows it and changes it."""

from dataclasses import dataclass, replace
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from confvfi.pipeline.controls import Controls, Screen
from confvfi_server.common.status import Status

Fps = Annotated[float, Field(ge=1, le=120)]
BudgetMs = Annotated[float, Field(ge=0, le=1000)]


@dataclass(frozen=True)
class StreamInfo(Status):
    """Rates are those of the last two seconds. Counts run from the stream's start."""

    name: str
    source: str  # "whip", or a bridge's kind
    started_at: float  # Unix time
    controls: Controls
    display_name: str | None  # the person's own choice of text: never trust it
    shed: bool  # it is only forwarded, because its process is short of CPU


class StreamChange(BaseModel):
    """What is left out stays as it is."""

    # Without an example, /docs would offer each field's minimum, and so 1 fps.
    model_config = ConfigDict(extra="forbid", json_schema_extra={"examples": [{"enabled": True}]})

    fps: Fps | None = Field(default=None, strict=True)
    budget_ms: BudgetMs | None = Field(default=None, strict=True)
    model: str | None = Field(default=None, max_length=4096)
    enabled: bool | None = Field(default=None, strict=True)
    screen: Screen | None = None

    def applied_to(self, controls: Controls) -> Controls:
        return replace(controls, **self.model_dump(exclude_none=True))
