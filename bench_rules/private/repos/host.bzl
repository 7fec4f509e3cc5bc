"""How many cores this machine has, so that Bazel itself can skip a benchmark that needs more."""

visibility("//bench_rules/...")

def _host_impl(rctx):
    # nproc would answer with these, if they were set.
    found = rctx.execute(["nproc"], environment = {"OMP_NUM_THREADS": "", "OMP_THREAD_LIMIT": ""})
    rctx.file("cores.bzl", "HOST_CORES = %s\n" % ("None" if found.return_code else int(found.stdout.strip())))
    rctx.file("BUILD.bazel", 'exports_files(["cores.bzl"])\n')

host_repository = repository_rule(implementation = _host_impl, local = True)
