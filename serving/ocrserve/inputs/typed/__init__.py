"""A PDF's own text, as a decoder process finds it."""
