"""The result of a reading, and the options that it was read with."""
