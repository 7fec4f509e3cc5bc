"""Gets llvm-mca without root: the user's own, or a pinned build, or this machine's, or the distribution's."""

load(":pip.bzl", "PIP_ATTRS", "python")

visibility("private")

_BUILD = """\
load("{rules}", "llvm")

llvm(
    name = "files",
    srcs = glob(["bin/*", "lib*/*"], allow_empty = True),
    visibility = ["//visibility:public"],
)
"""

def _llvm_repository_impl(rctx):
    own = rctx.getenv("IREE_BENCH_LLVM")
    rctx.watch(rctx.attr._get)
    rctx.watch(rctx.attr._snapshot)
    rctx.report_progress("Getting llvm-mca")
    result = python(rctx, [rctx.path(rctx.attr._get)] + ([own] if own else []))
    if result.return_code:
        fail("rules_iree_bench can't use this LLVM. Set IREE_BENCH_LLVM to the folder that has its programs.\n" +
             "\n".join(result.stderr.splitlines()[-3:]))

    # With no LLVM at all, a result says so in place of its estimate.
    rctx.file("BUILD.bazel", _BUILD.format(rules = Label("//bench_rules/private:llvm.bzl")))

llvm_repository = repository_rule(
    implementation = _llvm_repository_impl,
    attrs = PIP_ATTRS | {
        "_get": attr.label(default = ":get_llvm.py"),
        "_snapshot": attr.label(default = ":snapshot_program.py"),
    },
    configure = True,
)
