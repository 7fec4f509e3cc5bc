# What a change's own CI has no time for. A release waits for it too.
name: Thorough tests

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_call:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  thorough:
    name: ${{ matrix.command }}
    runs-on: ubuntu-24.04
    # The tests of devices and of remote execution get their servers from Debian.
    container: { image: "debian:12", options: --privileged }
    timeout-minutes: 180
    strategy:
      fail-fast: false
      matrix:
        command:
          - test //tests:slow
          - test //tests/remote:remote_execution_test
          - test //benchmarks:onnx_conformance
          - test //benchmarks:tflite_conformance
          - test //benchmarks:onnx_conformance_cuda //benchmarks:tflite_conformance_cuda
          - run //tools/fuzz
        bazel: [9.x]
        include:
          # Only Bazel 7 reads WORKSPACE files.
          - { command: "test //tests/install:install_test_slow", bazel: 7.7.1 }
    env:
      USE_BAZEL_VERSION: ${{ matrix.bazel }}
    steps:
      - run: apt-get update && apt-get install --yes curl g++ git python3-pip
      - uses: actions/checkout@v7
      - run: ./bazelw ${{ matrix.command }}
      - if: ${{ !cancelled() && hashFiles('fuzz-findings/**') }}
        uses: actions/upload-artifact@v7
        with:
          name: fuzz-findings
          path: fuzz-findings
