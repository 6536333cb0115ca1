"""The feature cache, and importers of published features."""
