format: 1
weights:
  file: model.onnx
  sha256: d73e0058b7a8086bbd57f3d10b8bcd4ff95363f67e06e2762b5e814fe9c9410e
tuning: auto
