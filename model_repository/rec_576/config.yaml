format: 1
task: bucket
devices: [reference, coreml]
