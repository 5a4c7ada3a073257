format: 1
weights:
  file: model.onnx
  sha256: d73e0058b7a8086bbd57f3d10b8bcd4ff95363f67e06e2762b5e814fe9c9410e
  hub:
    repo: PaddlePaddle/PP-OCRv6_small_det_onnx
    revision: 28fe5895c24fd108c19eb3e8479f4ab385fbfc62
    file: inference.onnx
# `off` gives the stock arithmetic. These keys can be set too:
# long_side, thresh, box_thresh, unclip_ratio, max_candidates, mean and std.
tuning: auto
