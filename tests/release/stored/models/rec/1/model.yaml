format: 1
weights:
  file: model.onnx
  sha256: e84474bdbbdd5a7c43448f0aa75871b1ba9df4927732953decb9aaecbc18b8ab
tuning: auto
