"""An isolated, reproducible environment from a hash-locked list of wheels.

This stands in for rules_python's pip.parse, whose API differs between the versions that must work.
"""

load(":pip.bzl", "PIP_ATTRS", "pip", "python")

visibility(["//bench_rules/...", "//tests"])

_BUILD = """\
load("@rules_python//python:defs.bzl", "py_library")

package(default_visibility = ["//visibility:public"])

py_library(
    name = "wheels",
    # One directory makes a sandbox ten times faster than its files would.
    # Bazel 7 doesn't look inside a directory, so the lock speaks for it.
    data = ["lock.txt", "site-packages"],
    imports = ["site-packages"],
)

[alias(name = name, actual = "site-packages/" + file) for name, file in {files}.items()]
"""

_INSTALL = ["--require-hashes", "--no-compile", "--no-user", "--target=site-packages", "--requirement=lock.txt"]

# What pip says of a wheel that no index has, or has only for another Python.
_NOT_OFFERED = ["No matching distribution", "DO NOT MATCH THE HASHES"]

def _install(rctx, lock, tolerated = []):
    rctx.file("lock.txt", rctx.read(lock), executable = False)
    rctx.report_progress("Installing the wheels in " + lock.name)
    return pip(rctx, "install", _INSTALL, tolerated)

def _wheels_repository_impl(rctx):
    if not _install(rctx, rctx.attr.lock, _NOT_OFFERED if rctx.attr.fallback else []):
        _install(rctx, rctx.attr.fallback)

    # Scripts hold the interpreter's absolute path, and RECORD holds their hashes.
    rctx.delete("site-packages/bin")
    for path in rctx.path("site-packages").readdir(watch = "no"):
        if path.basename.endswith(".dist-info"):
            rctx.delete(path.get_child("RECORD"))

    for path in rctx.attr.unused:
        rctx.delete("site-packages/" + path)

    if rctx.attr.precompile:
        # Some wheels hold files that don't compile, and aren't meant to. Python can do without bytecode.
        python(rctx, ["-m", "compileall", "-qq", "-x", "/tests?/", "--invalidation-mode=unchecked-hash", "site-packages"])
    rctx.file("BUILD.bazel", _BUILD.format(files = rctx.attr.files))

wheels_repository = repository_rule(
    implementation = _wheels_repository_impl,
    attrs = PIP_ATTRS | {
        "fallback": attr.label(doc = "The lock to use if pip's indexes lack a wheel of `lock`."),
        "files": attr.string_dict(doc = "Installed files to export, by their targets' names."),
        "lock": attr.label(mandatory = True, doc = "A requirements file with hashes."),
        "precompile": attr.bool(default = True, doc = "Whether to compile bytecode, which halves the time to import."),
        "unused": attr.string_list(doc = "Installed paths to delete, since even a cached build hashes all that is left."),
    },
)

def _wheels_hub_impl(rctx):
    alias = 'alias(name = "{0}", actual = "@iree_bench_{0}//:wheels", visibility = ["//visibility:public"])\n'
    rctx.file("BUILD.bazel", "".join([alias.format(lock) for lock in rctx.attr.locks]))

# One name for MODULE.bazel to know, so that a new lock needs no line there. An alias fetches nothing until it is used.
wheels_hub = repository_rule(implementation = _wheels_hub_impl, attrs = {"locks": attr.string_list()})
