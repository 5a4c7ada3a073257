name: PP-OCRv6 small
# With less contrast and tighter cores than its makers give it, this detector's boxes read better.
tuning: {mean: [0.5, 0.5, 0.5], std: [0.5, 0.5, 0.5], thresh: 0.3, int8: true}
# These two are from tools/calibrate.py.
calibration: small_det.npz
fingerprint: ab3d79ec00e23486ec695bd51e95d720674653453240e588abcb24c8629277fc
