format: 1
weights: {model: rec, version: -1}
