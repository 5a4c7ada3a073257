"""The `cuda` device: onnxruntime in FP16, with fixed shapes."""
