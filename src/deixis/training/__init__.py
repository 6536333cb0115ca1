"""Batches, the loop, schedules and PEMRC. Perception comes in as plain callables."""
