"""How each packaged weight is made. Run from the repository's root."""
