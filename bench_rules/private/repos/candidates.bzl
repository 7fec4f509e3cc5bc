"""The repository in which `bench tune` declares its candidates, so that it writes nothing in a workspace."""

visibility("//bench_rules/...")

def _candidates_impl(rctx):
    build_file = rctx.getenv("IREE_BENCH_CANDIDATES")
    if build_file:
        rctx.symlink(build_file, "BUILD.bazel")
    else:
        rctx.file("BUILD.bazel")

candidates_repository = repository_rule(implementation = _candidates_impl, local = True)
