"""The rules. [Rules](rules.md) shows how they fit together."""

load("//bench_rules/private:benchmark.bzl", _iree_benchmark = "iree_benchmark")
load("//bench_rules/private:device.bzl", _iree_device = "iree_device")
load("//bench_rules/private:import.bzl", _iree_import = "iree_import")
load("//bench_rules/private:model.bzl", _iree_model = "iree_model")
load("//bench_rules/private:module.bzl", _iree_cc_library = "iree_cc_library", _iree_module = "iree_module")
load("//bench_rules/private:platform.bzl", _iree_platform = "iree_platform")
load("//bench_rules/private:suite.bzl", _iree_benchmark_suite = "iree_benchmark_suite")
load("//bench_rules/private:toolchain.bzl", _iree_toolchain = "iree_toolchain")

iree_benchmark = _iree_benchmark
iree_benchmark_suite = _iree_benchmark_suite
iree_cc_library = _iree_cc_library
iree_device = _iree_device
iree_import = _iree_import
iree_model = _iree_model
iree_module = _iree_module
iree_platform = _iree_platform
iree_toolchain = _iree_toolchain
