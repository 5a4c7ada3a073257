"""Arrays in, lines out. Knows no runtime, file format or protocol."""
