"""What the pool needs from the models. Any module with these names can stand in."""

from confvfi.inference.devices import find_devices
from confvfi.inference.interpolator import load_interpolator
from confvfi.models.registry import ranked, resolve, shipped

__all__ = ["find_devices", "load_interpolator", "ranked", "resolve", "shipped"]
