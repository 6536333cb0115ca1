"""What Deixis adds to the papers. It builds on their modules, and they know nothing of it."""
