name: Set up
description: Gives bazelw a fixed Python, and a way to Debian's QEMU and nginx.

runs:
  using: composite
  steps:
    # An exact version, since the interpreter is part of every cache key.
    - uses: actions/setup-python@v7
      with:
        python-version: 3.11.13
    - shell: bash
      env:
        MIRROR: ${{ inputs.debian-mirror }}
      run: |
        sudo apt-get update
        sudo apt-get install --yes debian-archive-keyring
        echo "IREE_BENCH_DEBIAN_MIRROR=$MIRROR" >>"$GITHUB_ENV"

inputs:
  debian-mirror:
    description: A Debian mirror's URL.
    required: true
