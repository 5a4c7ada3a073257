"""Many files: finding them, reading them side by side, and writing the results."""
