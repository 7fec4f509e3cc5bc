name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  tests:
    name: Bazel ${{ matrix.bazel }} ${{ matrix.container && 'as root' }}
    runs-on: ubuntu-24.04
    container: ${{ matrix.container }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        bazel: [7.7.1, 8.x, 9.x]
        container: ["", "debian:12"]
    env:
      USE_BAZEL_VERSION: ${{ matrix.bazel }}
    steps:
      - if: matrix.container
        run: apt-get update && apt-get install --yes curl git
      - uses: actions/checkout@v7
      - run: ./bazelw test //tests/...

  # The linters, PyTorch, a part of the catalog and the slow cases too.
  packages:
    name: The packages route
    runs-on: ubuntu-24.04
    container: { image: "debian:12", options: --privileged }
    timeout-minutes: 90
    steps:
      - run: apt-get update && apt-get install --yes bzip2 curl g++ git npm python3-pip
      - uses: actions/checkout@v7
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run
