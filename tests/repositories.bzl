"""The repositories that only this project's tests use."""

# buildifier: disable=bzl-visibility
load("//bench_rules/private/repos:wheels.bzl", "wheels_repository")

def _wheels(lock, **kwargs):
    wheels_repository(name = "iree_bench_" + lock, lock = Label("//tools/locks:%s.txt" % lock), **kwargs)

def test_repositories():
    _wheels("browser")
    _wheels("buildgrid")
    _wheels("ptxas", files = {"ptxas": "nvidia/cuda_nvcc/bin/ptxas"}, precompile = False)
    _wheels("test")

def _test_wheels_impl(module_ctx):
    test_repositories()
    return module_ctx.extension_metadata(reproducible = True)

test_wheels = module_extension(implementation = _test_wheels_impl)
