"""Inference in worker processes, with deadlines. Start reading at `pool`."""
