"""The `coreml` device. Only child processes import coremltools."""
