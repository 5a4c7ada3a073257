"""Many files: finding them, resuming, reading them here, on a server or on Ray, and writing the results."""
