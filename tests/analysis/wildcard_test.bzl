"""Tests the patterns of known_failures."""

load("@bazel_skylib//lib:unittest.bzl", "asserts", "unittest")
load("//bench_rules/private:wildcard.bzl", "matches")

visibility("private")

def _wildcard_test_impl(ctx):
    env = unittest.begin(ctx)
    for pattern in ["*", "kws_riscv32_sync", "kws_*", "*_sync", "k*_*32*", "kws_riscv32_sync*"]:
        asserts.true(env, matches(pattern, "kws_riscv32_sync"), pattern)
    for pattern in ["", "kws", "riscv32*", "*riscv32", "kws_riscv32_s*sync", "*sync*kws*"]:
        asserts.false(env, matches(pattern, "kws_riscv32_sync"), pattern)
    return unittest.end(env)

wildcard_test = unittest.make(_wildcard_test_impl)
