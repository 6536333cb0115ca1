"""For each model: its presets, its builder, and what the rest of Deixis must know of it."""
