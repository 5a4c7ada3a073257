format: 1
weights:
  file: model.onnx
  sha256: d73e0058b7a8086bbd57f3d10b8bcd4ff95363f67e06e2762b5e814fe9c9410e
  hub:
    repo: PaddlePaddle/PP-OCRv6_small_det_onnx
    revision: 28fe5895c24fd108c19eb3e8479f4ab385fbfc62
    file: inference.onnx
mean: [0.485, 0.456, 0.406]
std: [0.229, 0.224, 0.225]
long_side: 960
thresh: 0.2
box_thresh: 0.45
unclip_ratio: 1.4
max_candidates: 3000
# `off` gives the stock arithmetic.
tuning: auto
