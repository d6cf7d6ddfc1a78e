"""The networks, their configs and their checkpoints."""
