"""Lip sync, and the delay lines that hold media back."""
