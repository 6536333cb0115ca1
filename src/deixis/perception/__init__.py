"""Frozen networks: image -> Scene, text -> Parse and vectors."""
