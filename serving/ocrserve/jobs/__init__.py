"""Work that outlives a connection, and a server."""
