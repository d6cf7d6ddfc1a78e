"""Traces and compiles the CPU models while the image is built, so that containers start quickly."""

from confvfi.inference.interpolator import load_interpolator
from confvfi.models.registry import ranked

for model in ranked("cpu"):
    load_interpolator(model, "cpu").warm_up(640, 360)
