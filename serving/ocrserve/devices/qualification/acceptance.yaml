# What `ocrserve qualify` asks of a device. But for the first three gates, they are the light-ocr project's.
format: 1
id: gates-2
effort: {processes: 3, warm_ups: 5, runs: 30, growth_pages: 100, cold_starts: 3, dense_rows: 38}
gates:
  word_f1_loss: {max: 0.5}
  number_f1_loss: {max: 1}
  sure_numbers_kept: {min: 0.98}
  critical_lines_changed: {max: 0}
  # The CPU's tuning departs from the reference's boxes and arithmetic on purpose.
  character_similarity: {min: 0.995, devices: [cuda, coreml]}
  detection_recall: {min: 0.995, devices: [cuda, coreml]}
  mean_iou: {min: 0.98, devices: [cuda, coreml]}
  confidence_drift: {max: 0.01, devices: [cuda, coreml]}
  detector_max_error: {max: 0.01, devices: [cuda, coreml]}
  detector_mean_error: {max: 0.001, devices: [cuda, coreml]}
  recogniser_steps_changed: {max: 0, devices: [cuda, coreml]}
  misplaced_routes: {max: 0, devices: [cuda, coreml]}
  canary_speedup: {min: 1.5}
  dense_speedup: {min: 1.5}
  canary_cpu_saved: {min: 0.8, devices: [cuda, coreml]}
  dense_cpu_saved: {min: 0.8, devices: [cuda, coreml]}
  growth_mib: {max: 32}
  cold_start_miss_seconds: {max: 30}
  # CUDA has no compile cache, and its libraries alone take more memory. Its report gives both figures.
  warm_peak_mib: {max: 768, devices: [cpu, reference, coreml]}
  cold_start_hit_seconds: {max: 3, devices: [cpu, reference, coreml]}
  added_mib: {max: 32, devices: [coreml]}
  cache_race_faults: {max: 0, devices: [coreml]}
# The operations that a Neural Engine route may leave to the CPU. No Mac has confirmed these yet.
envelopes:
  detector: {relu: 1, pad: 1}
  recogniser: {cast: 1, conv: 3, relu: 3, pad: 3, reduce_argmax: 1}
