"""Training and scoring `ser` on labelled pages."""
