format: 1
mode: cpu
