"""Drift between a model's training rows and a new batch."""
