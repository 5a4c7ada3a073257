"""Bytes to pages, and results to text and JSON."""
