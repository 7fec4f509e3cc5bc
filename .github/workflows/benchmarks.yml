name: Benchmarks

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  benchmarks:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v7
      - uses: ./.github/actions/setup
        with:
          debian-mirror: ${{ vars.DEBIAN_MIRROR }}
      - name: Choose the cache, which only main may write
        env:
          CONFIG: ${{ github.event_name == 'push' && 'remote-cache-write' || 'remote-cache' }}
          TOKEN: ${{ github.event_name == 'push' && secrets.CACHE_WRITE_TOKEN || '' }}
          URL: ${{ vars.CACHE_URL }}
        run: |
          echo "build --config=ci --config=$CONFIG --remote_cache=$URL" >user.bazelrc
          if [[ -n $TOKEN ]]; then
            echo "build '--remote_header=Authorization=Bearer $TOKEN'" >>user.bazelrc
          fi
      - run: ./bazelw build //models:all_riscv
      - run: ./bazelw run //tools:bench -- run //benchmarks/... --output results.json
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: results
          path: results.json
