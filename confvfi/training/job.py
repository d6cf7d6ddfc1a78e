"""A training run as the user asks for it. Free of torch."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from confvfi.models.checkpoint import MODEL_FILE, STATE_FILE
from confvfi.models.config import Config, config_to_json
from confvfi.training.recipes import Recipe


@dataclass(frozen=True, kw_only=True)
class TrainingJob:
    name: str
    recipe_name: str
    licence: str = "All rights reserved"
    config: Config
    recipe: Recipe
    data: Path
    output: Path
    device: str = "cpu"
    validation_data: Path | None = None
    start_from: Path | None = None
    guide: Path | None = None
    minutes: float | None = None
    seed: int = 0
    compile: bool = False
    save_every: float = 60.0
    """Seconds between validations, each of which saves the model and the state."""

    @property
    def checkpoint(self) -> Path:
        return self.output / MODEL_FILE

    @property
    def state(self) -> Path:
        return self.output / STATE_FILE

    def plan(self) -> dict[str, Any]:
        """What must not change when a run resumes."""
        return {
            "model": config_to_json(self.config),
            "data folder": self.data.resolve().name,
            "kind of start": "fine-tuning" if self.start_from else "untrained",
            "minutes": self.minutes,
            "seed": self.seed,
            **asdict(self.recipe),
        }

    def progress(self, step: int, seconds: float) -> float:
        """The schedule ends with the steps or with the time, whichever runs out first."""
        timed = seconds / (60 * self.minutes) if self.minutes else 0.0
        return min(1.0, max(step / self.recipe.steps, timed))
