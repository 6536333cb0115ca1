"""Measurements of speed, memory and accuracy. Run from the repository's root."""
