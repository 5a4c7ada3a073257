"""The runtimes that run a network, one for each device."""
