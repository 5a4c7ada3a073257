"""Reading a line."""
