"""The network suite: whole calls over links that misbehave."""
