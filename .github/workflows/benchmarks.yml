name: Benchmarks

on:
  push:
    branches: [main]
  pull_request:
    types: [opened, reopened, synchronize, labeled, unlabeled]

permissions:
  contents: read

# It is optional. Write it here, since a pull request from a fork gets no repository variables.
env:
  CACHE_URL: ""

jobs:
  compare:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-24.04
    timeout-minutes: 240
    concurrency:
      group: benchmarks-${{ github.ref }}
      cancel-in-progress: true
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 2 # The merge commit, and the base that it is compared with.
          persist-credentials: false
      - name: Read the cache
        run: echo "build --config=ci --config=remote-cache --remote_cache=$CACHE_URL" >user.bazelrc
      - name: Compare the suites that labels such as benchmarks:riscv choose, or else the quickstart
        env:
          LABELS: ${{ toJSON(github.event.pull_request.labels.*.name) }}
        run: |
          mapfile -t suites < <(jq -r '.[] | select(test("^benchmarks:[a-z0-9_]+$")) | "//" + .' <<<"$LABELS")
          ./bazelw run //tools:bench -- ab "${suites[@]:-//benchmarks:quickstart}" \
            --base_revision=HEAD~ --output=results
      - id: report
        if: ${{ !cancelled() && hashFiles('results/report.html') }}
        uses: actions/upload-artifact@v7
        with:
          path: results/report.html
          archive: false # So that a link opens the page, and not a zip file.
      - name: Link the verdicts to the report, whose address is known only now
        if: ${{ !cancelled() && steps.report.outputs.artifact-url }}
        env:
          URL: ${{ steps.report.outputs.artifact-url }}
        run: |
          ./bazelw run //tools:bench -- compare results/base.json results/new.json \
            --format=markdown --report_url="$URL" --output=results/comparison.md || [[ $? == 1 ]]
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

  # In no concurrency group, which would keep one waiting commit and drop the others.
  measure:
    if: github.event_name == 'push'
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v7
      - name: Write to the cache, as only main may
        env:
          TOKEN: ${{ secrets.CACHE_WRITE_TOKEN }}
        run: |
          echo "build --config=ci --config=remote-cache-write --remote_cache=$CACHE_URL" >user.bazelrc
          if [[ -n $TOKEN ]]; then
            echo "build '--remote_header=Authorization=Bearer $TOKEN'" >>user.bazelrc
          fi
      - run: ./bazelw build //models:all_riscv
      - run: ./bazelw run //tools:bench -- run //benchmarks/... --output=results.json
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: results
          path: results.json
          overwrite: true

  # These take turns, since each adds to the history that the last one left. Each adds the results
  # of all recent commits, so nothing is lost when GitHub drops one that is waiting.
  record:
    needs: measure
    if: ${{ !cancelled() && github.event_name == 'push' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    concurrency: benchmarks-history
    permissions:
      actions: read
      contents: read
    steps:
      - uses: actions/checkout@v7
      - uses: actions/cache/restore@v5
        with:
          path: results/history.sqlite
          key: history-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: history-
      - name: Download the results of the last 50 commits
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh run list --workflow="$GITHUB_WORKFLOW" --event=push --limit=50 --json=databaseId --jq='.[].databaseId' |
            while read -r run; do
              gh run download "$run" --name=results --dir="runs/$run" || echo "Run $run has no results."
            done
      - run: |
          mkdir -p results
          ./bazelw run //tools:bench -- history add runs/*/results.json --store=results/history.sqlite
      - uses: actions/cache/save@v5
        with:
          path: results/history.sqlite
          key: history-${{ github.run_id }}-${{ github.run_attempt }}
      - run: |
          ./bazelw run //tools:bench -- report "runs/$GITHUB_RUN_ID/results.json" \
            --history=results/history.sqlite --output=results/report.html
      # With the history, since GitHub evicts a cache that goes unused.
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: history
          path: results
          overwrite: true
