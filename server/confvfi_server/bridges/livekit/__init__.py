"""The bridge to LiveKit. Only `camera` and what it imports need the SDK."""
