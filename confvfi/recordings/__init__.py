"""Filling the gaps in video files."""
