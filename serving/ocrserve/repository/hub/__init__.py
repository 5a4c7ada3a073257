"""The files that a manifest names, and their download."""
