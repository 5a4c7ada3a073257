"""The places to read in: this process, a server, or Ray."""
