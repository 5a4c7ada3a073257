# GitHub's own Macs are virtual, and may show Core ML neither a GPU nor a Neural Engine. The job then fails, and its
# status report says so. Name a real Mac's runner in the repository variable MAC_RUNNER.
name: qualify
on: workflow_dispatch
permissions:
  contents: read

jobs:
  coreml:
    runs-on: ${{ vars.MAC_RUNNER || 'macos-15' }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: python3 -m venv .venv && .venv/bin/pip install '.[reference]'
      - run: mkdir -p reports && .venv/bin/ocrserve device status --json > reports/status.json
      - run: .venv/bin/ocrserve qualify --device coreml --out reports
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: qualify-coreml
          path: reports
