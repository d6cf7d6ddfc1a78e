"""The streams and sessions of one process, and load shedding."""
