"""Engines, and the graph edits that they share."""
