"""Figures and reports. Every number drawn comes from the pass that gave the answer."""
