"""Scores models and their peers on frames that were taken out of real footage."""
