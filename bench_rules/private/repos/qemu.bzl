"""A private copy of qemu-user and its libraries."""

load(":pip.bzl", "PIP_ATTRS", "python")

visibility("private")

_PROGRAMS = ["qemu-aarch64", "qemu-riscv32", "qemu-riscv64", "qemu-x86_64"]

_BUILD = """\
filegroup(name = "files", srcs = glob(["*/*"], allow_empty = True), visibility = ["//visibility:public"])
"""

def _find(rctx, program):
    folder = rctx.path(rctx.attr.binary).dirname if rctx.attr.binary else rctx.getenv("IREE_BENCH_QEMU")
    if folder:
        return rctx.path(folder).get_child(program)
    rctx.getenv("PATH")
    return rctx.which(program) or rctx.which(program + "-static")

def _qemu_repository_impl(rctx):
    # One that is missing is an error only for a benchmark that needs it.
    for program in _PROGRAMS:
        path = _find(rctx, program)
        if path:
            rctx.watch(path)
        if path and path.exists:
            result = python(rctx, [rctx.path(rctx.attr._snapshot), path, program])
            if result.return_code:
                fail("rules_iree_bench can't use %s: %s" % (path, result.stderr))
    rctx.file("BUILD.bazel", _BUILD)

qemu_repository = repository_rule(
    implementation = _qemu_repository_impl,
    attrs = PIP_ATTRS | {
        "binary": attr.label(doc = "One of the programs. Defaults to those in $IREE_BENCH_QEMU, then on PATH."),
        "_snapshot": attr.label(default = ":snapshot_qemu.py"),
    },
    configure = True,
)
