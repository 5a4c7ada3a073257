# The README's commands, as a new user types them.
name: tests
on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:
permissions:
  contents: read

jobs:
  serve:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-24.04, ubuntu-24.04-arm, macos-15]
        python: ["3.11", "3.13"]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 30
    env:
      APP_PORT: ${{ startsWith(matrix.system, 'macos') && 5050 || 5000 }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: python3 -m venv .venv && .venv/bin/pip install .
      - name: Serve the hub's weights
        run: .github/read-sample "$APP_PORT" .venv/bin/ocrserve serve
      - name: Serve the tests' weights
        if: ${{ !cancelled() }}
        run: .github/read-sample "$APP_PORT" .venv/bin/python -m tools.serve_test_repository

  test:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-24.04, macos-15]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install -y fonts-wqy-microhei libgomp1 poppler-utils
      - if: runner.os == 'macOS'
        run: brew install libomp poppler
      # With CI set, a test fails for a missing system package, where a user's run skips it.
      - run: unset CI; python3 -m venv .venv && .venv/bin/pip install -e '.[test]' && .venv/bin/pytest
      - name: The real CUDA provider, over stand-ins
        if: ${{ !cancelled() && runner.os == 'Linux' }}
        run: .venv/bin/pytest tests/devices/provider/check_provider.py
