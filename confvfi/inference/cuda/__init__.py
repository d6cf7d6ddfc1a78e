"""Running a model on an NVIDIA GPU."""
