"""Choosing where the models run, and saying so truthfully."""
