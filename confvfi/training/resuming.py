"""Reading what a saved run was asked to do, so that it resumes as it began. Free of torch."""

import json
from dataclasses import fields
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from confvfi.errors import ConfvfiError
from confvfi.models.config import Config, config_from_json
from confvfi.training.recipes import Recipe


def read_state_header(path: Path) -> dict[str, Any]:
    try:
        with safe_open(path, "numpy") as file:
            return {key: json.loads(file.metadata()[key]) for key in ("plan", "position")}
    except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
        raise ConfvfiError(f"{path} is damaged, or is no training state ({error})") from error


def saved_settings(path: Path) -> tuple[Config, Recipe]:
    """The run's own config and recipe, whatever this release would choose for a new one."""
    plan = read_state_header(path)["plan"]
    settings = {
        field.name: _tupled(plan[field.name]) for field in fields(Recipe) if field.name in plan
    }
    return config_from_json(plan["model"]), Recipe(**settings)


def _tupled(value: Any) -> Any:
    return tuple(map(_tupled, value)) if isinstance(value, list) else value
