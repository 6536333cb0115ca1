"""Files -> examples. Nothing here imports torch."""
