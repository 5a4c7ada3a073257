"""A document to files, one format a module."""
