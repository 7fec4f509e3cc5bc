"""The machine that runs Bazel."""

load("@platforms//host:constraints.bzl", "HOST_CONSTRAINTS")

visibility(["//benchmarks", "//bench_rules/...", "//platforms", "//tools/..."])

# As the ARCHITECTURES table spells it.
HOST_ARCHITECTURE = [Label(value).name for value in HOST_CONSTRAINTS if Label(value).package == "cpu"][0]
