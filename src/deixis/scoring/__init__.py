"""Official metrics and submission files. Nothing here imports torch."""
