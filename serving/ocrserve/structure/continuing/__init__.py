"""Tables that run over pages."""
