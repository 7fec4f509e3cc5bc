name: Release

on:
  push:
    tags: ["v*.*.*"]

permissions:
  contents: write

jobs:
  thorough:
    uses: ./.github/workflows/thorough.yml

  release:
    needs: thorough
    runs-on: ubuntu-24.04
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v7
      - run: |
          url=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME
          tools/release/archive "${GITHUB_REF_NAME#v}" "$url" >notes.md
          gh release create "$GITHUB_REF_NAME" --notes-file notes.md rules_iree_bench-*.tar.gz
