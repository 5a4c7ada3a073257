format: 1
setting: c708a7b53ca28b38
date: '2026-12-29T05:17:10+00:00'
cpu_seconds: 0.4842
accelerator: null
accelerator_seconds: null
