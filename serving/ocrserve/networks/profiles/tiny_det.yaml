name: PP-OCRv6 tiny
tuning: {mean: [0.5, 0.5, 0.5], std: [0.5, 0.5, 0.5], int8: true}
# These two are from tools/calibrate.py.
calibration: tiny_det.npz
fingerprint: a5a19ea8a5857700f32d8a261c5b690546fb5345b8bb5193f4efb6cb62c6efce
