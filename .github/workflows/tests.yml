name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  tests:
    name: Bazel ${{ matrix.bazel }}
    runs-on: ubuntu-24.04
    # Its apt names a Debian mirror, from which the tests get QEMU and nginx.
    container: { image: "debian:12", options: --privileged }
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        bazel: [7.7.1, 8.x, 9.x]
    env:
      USE_BAZEL_VERSION: ${{ matrix.bazel }}
    steps:
      - run: apt-get update && apt-get install --yes bzip2 curl g++ git npm python3
      - uses: actions/checkout@v7
      - run: ./bazelw test //tests/...

  # The linters, PyTorch and a part of the catalog too.
  packages:
    name: The packages route
    runs-on: ubuntu-24.04
    container: { image: "debian:12", options: --privileged }
    timeout-minutes: 60
    steps:
      - run: apt-get update && apt-get install --yes bzip2 curl g++ git npm python3
      - uses: actions/checkout@v7
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run
