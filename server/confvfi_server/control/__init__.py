"""The front process: limits, the stream registry, events and tokens."""
