"""From weights and their settings to a loaded detector or recogniser."""
