"""Edits to ONNX graphs. They match patterns and not names, so other exports of a network work too."""
