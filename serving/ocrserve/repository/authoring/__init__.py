"""Writing repositories and versions."""
