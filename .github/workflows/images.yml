# Builds each image, and has it read the README's sample. The runners have no card, so that is on the CPU.
name: images
on:
  push:
    branches: [main]
  workflow_dispatch:
permissions:
  contents: read

jobs:
  image:
    strategy:
      fail-fast: false
      matrix:
        include:
          - {system: ubuntu-24.04, target: cpu}
          - {system: ubuntu-24.04-arm, target: cpu}
          - {system: ubuntu-24.04, target: cuda, cuda: "13"}
          - {system: ubuntu-24.04, target: cuda, cuda: "12"}
    runs-on: ${{ matrix.system }}
    timeout-minutes: 45
    env:
      TARGET: ${{ matrix.target }}
      CUDA: ${{ matrix.cuda }}
    steps:
      - uses: actions/checkout@v5
      - run: docker build -f docker/Dockerfile --target "$TARGET" --build-arg "CUDA=${CUDA:-13}" -t ocrserve .
      - run: |
          OCRSERVE_API_KEY=$(openssl rand -hex 32) .github/read-sample 5000 \
              docker run --rm --shm-size 1g -e OCRSERVE_API_KEY -e OCRSERVE_DEVICE=cpu -p 127.0.0.1:5000:5000 ocrserve
