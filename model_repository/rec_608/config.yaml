format: 1
task: bucket
devices: [cpu, reference, coreml]
