"""Loading versions, and following changes to them."""
