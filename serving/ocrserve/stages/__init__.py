"""The steps that a page goes through. Each has a name, and `run`."""
