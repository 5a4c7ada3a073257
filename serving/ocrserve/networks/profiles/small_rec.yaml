name: PP-OCRv6 small
tuning: {line_height: 48, squeeze: 0.6, int8: true, space_thresh: 0.15, draft_height: 28, shortlist: 0.43}
# From tools/distil.
pupil: small_rec_pupil.npz
# These two are from tools/calibrate.py.
calibration: small_rec.npz
fingerprint: 712f6ae7dc2db39b24bbb53a03de17f78d1cafd38d403f9174b8174a075d94d9
