format: 1
det: {model: det, version: -1}
rec: {model: rec, version: -1}
min_score: 0.65
min_long_score: 0.8
