"""Searchable PDFs: the pages as they were, with invisible text on the words."""
