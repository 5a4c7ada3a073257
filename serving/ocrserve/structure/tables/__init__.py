"""Finding tables, and their rows, columns and cells."""
