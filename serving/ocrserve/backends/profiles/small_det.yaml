name: PP-OCRv6 small
fingerprint: ab3d79ec00e23486ec695bd51e95d720674653453240e588abcb24c8629277fc
# With less contrast than its makers give it, this detector's boxes read better on every kind of page measured.
normalisation: {mean: [0.5, 0.5, 0.5], std: [0.5, 0.5, 0.5]}
