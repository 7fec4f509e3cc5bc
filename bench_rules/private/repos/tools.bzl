"""The repositories that the tools run from. Each is fetched only when a target needs it."""

load(":candidates.bzl", "candidates_repository")
load(":compilers.bzl", "compiler_repositories")
load(":host.bzl", "host_repository")
load(":llvm.bzl", "llvm_repository")
load(":pip.bzl", "pip_settings")
load(":python.bzl", "python_repository")
load(":qemu.bzl", "qemu_repository")
load(":sources.bzl", "wheel_file")

visibility("//bench_rules/...")

def tool_repositories(interpreter, qemu):
    """Declares the repositories of the interpreter, QEMU, LLVM and the other compilers.

    Args:
      interpreter: Label of a Python executable, or None for the pinned one.
      qemu: Label of one of qemu-user's programs, or None for the pinned one.
    """
    python_repository(name = "iree_bench_python", interpreter = interpreter)
    qemu_repository(name = "iree_bench_qemu", binary = qemu)
    llvm_repository(name = "iree_bench_llvm")
    pip_settings(name = "iree_bench_pip")
    compiler_repositories()
    candidates_repository(name = "iree_bench_candidates")
    host_repository(name = "iree_bench_host")

    wheel_file(
        name = "iree_bench_plotly",
        path = "plotly/package_data/plotly.min.js",
        requirement = "plotly==7.3.0",
        sha256 = "4b29097454a18212a93c807946f475714bbc18c54cada8ae062589156330013f",
    )
