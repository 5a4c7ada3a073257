"""The PyTriton front end: Triton's own ports, over the same data plane."""
