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
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        bazel: [7.7.1, 8.x, 9.x]
    env:
      USE_BAZEL_VERSION: ${{ matrix.bazel }}
    steps:
      - uses: actions/checkout@v7
      - uses: ./.github/actions/setup
        with:
          debian-mirror: ${{ vars.DEBIAN_MIRROR }}
      - run: ./bazelw test //tests/...

  # The linters, PyTorch and a part of the catalog too.
  packages:
    name: The packages route
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
      - uses: ./.github/actions/setup
        with:
          debian-mirror: ${{ vars.DEBIAN_MIRROR }}
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run
