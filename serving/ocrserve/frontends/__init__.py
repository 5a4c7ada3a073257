"""The doors to the data plane. Each only decodes, calls and encodes."""
