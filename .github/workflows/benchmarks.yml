name: Benchmarks

on:
  push:
    branches: [main]
  pull_request:
    types: [opened, reopened, synchronize, labeled, unlabeled]

permissions:
  contents: read

# Runs on main take turns, since each adds to the history that the last one left.
concurrency:
  group: benchmarks-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

env:
  CACHE_URL: ${{ vars.CACHE_URL }}

jobs:
  compare:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-24.04
    timeout-minutes: 240
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 2 # The merge commit, and the base that it is compared with.
          persist-credentials: false
      - uses: ./.github/actions/setup
        with:
          debian-mirror: ${{ vars.DEBIAN_MIRROR }}
      - name: Read the cache
        run: echo "build --config=ci --config=remote-cache --remote_cache=$CACHE_URL" >user.bazelrc
      - name: Compare the suites that labels such as benchmarks:riscv choose, or else the quickstart
        env:
          LABELS: ${{ toJSON(github.event.pull_request.labels.*.name) }}
        run: |
          mapfile -t suites < <(jq -r '.[] | select(test("^benchmarks:[a-z0-9_]+$")) | "//" + .' <<<"$LABELS")
          ./bazelw run //tools:bench -- ab "${suites[@]:-//benchmarks:quickstart}" \
            --base_revision=HEAD~ --output=results
      - if: ${{ !cancelled() && hashFiles('results/comparison.md') }}
        run: cat results/comparison.md >>"$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: comparison
          path: results
      - name: Comment, unless it comes from a fork, whose token can't write
        if: ${{ !cancelled() && hashFiles('results/comparison.md') && github.event.pull_request.head.repo.full_name == github.repository }}
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: ./bazelw run //tools:bench -- comment results/comparison.md

  record:
    if: github.event_name == 'push'
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v7
      - uses: ./.github/actions/setup
        with:
          debian-mirror: ${{ vars.DEBIAN_MIRROR }}
      - name: Write to the cache, as only main may
        env:
          TOKEN: ${{ secrets.CACHE_WRITE_TOKEN }}
        run: |
          echo "build --config=ci --config=remote-cache-write --remote_cache=$CACHE_URL" >user.bazelrc
          if [[ -n $TOKEN ]]; then
            echo "build '--remote_header=Authorization=Bearer $TOKEN'" >>user.bazelrc
          fi
      - uses: actions/cache/restore@v5
        with:
          path: results/history.sqlite
          key: history-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: history-
      - run: ./bazelw build //models:all_riscv
      - run: ./bazelw run //tools:bench -- run //benchmarks/... --output=results/results.json
      - if: ${{ !cancelled() && hashFiles('results/results.json') }}
        working-directory: results
        run: |
          ../bazelw run //tools:bench -- history add results.json
          ../bazelw run //tools:bench -- report results.json --history=history.sqlite --output=report.html
      - if: ${{ !cancelled() && hashFiles('results/report.html') }}
        uses: actions/cache/save@v5
        with:
          path: results/history.sqlite
          key: history-${{ github.run_id }}-${{ github.run_attempt }}
      # With the history, since GitHub evicts a cache that goes unused.
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: results
          path: results
