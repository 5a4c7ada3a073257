"""What every door shares: validation, queueing, and running the models."""
