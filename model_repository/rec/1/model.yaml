format: 1
weights:
  file: model.onnx
  sha256: 5435fd747c9e0efe15a96d0b378d5bd157e9492ed8fd80edf08f30d02fa24634
  hub:
    repo: PaddlePaddle/PP-OCRv6_small_rec_onnx
    revision: b8f84f0b80c529de40b4fbb3544b84fa7233a513
    file: inference.onnx
dictionary:
  file: inference.yml
  sha256: ab078671bb49f06228eadccd34f1bb501e157f7a047095ffb943ba81512c77d1
  hub:
    repo: PaddlePaddle/PP-OCRv6_small_rec_onnx
    revision: b8f84f0b80c529de40b4fbb3544b84fa7233a513
    file: inference.yml
# `off` gives the stock arithmetic.
tuning: auto
