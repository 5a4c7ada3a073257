"""Checking what was read against the ink, where a small mark changes a figure."""
