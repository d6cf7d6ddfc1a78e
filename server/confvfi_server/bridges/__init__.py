"""Sidecars: they take streams from an SFU, and hand smoothed copies back."""
