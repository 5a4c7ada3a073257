name: PP-OCRv6 tiny
tuning: {line_height: 48, squeeze: 0.6, int8: true, space_thresh: 0.15, draft_height: 28, draft_sure: 0.4, shortlist: 0.62}
# From tools/distil.
pupil: tiny_rec_pupil.npz
# These two are from tools/calibrate.py.
calibration: tiny_rec.npz
fingerprint: 9d5cdb2f5b738c2d24d0fd957273573ff7cb245121c05d5cd92c498ee6083da4
