"""Joins the parts. `deixis` exports the public names lazily."""
