"""Finding a page's lines."""
