"""The gates that a device must pass, beside the reference."""
