"""The repositories that the tools run from. Each is fetched only when a target needs it."""

load("//bench_rules/private:tables.bzl", "FORMATS")
load(":candidates.bzl", "candidates_repository")
load(":compilers.bzl", "compiler_repositories")
load(":host.bzl", "host_repository")
load(":python.bzl", "python_repository")
load(":qemu.bzl", "qemu_repository")
load(":sources.bzl", "wheel_file")
load(":wheels.bzl", "wheels_hub", "wheels_repository")

visibility("//bench_rules/...")

_COMPILER = "iree/compiler/_mlir_libs/"
_RUNTIME = "iree/_runtime_libs/"
_TRACY = "iree/_runtime_libs_tracy/"

# Two thirds of its files are for C++ and for other systems.
_UNUSED_BY_ZIG = ["libcxx", "libcxxabi", "libtsan"] + ["libc/" + each for each in ["darwin", "mingw", "musl", "wasi"]] + [
    "libc/include/" + each
    for each in ["any-darwin-any", "any-windows-any", "generic-freebsd", "generic-netbsd", "generic-openbsd"]
]

# One environment per tool, so that upgrading a package reruns only the actions that import it.
_LOCKS = depset(["cli", "compile", "run", "zig"] + [lock for row in FORMATS.values() for lock in row["locks"]]).to_list()

# For wheels_repository. IREE's programs are the binaries themselves, since pip's wrapper scripts swallow fatal signals.
_OPTIONS = {
    "iree_compiler": {
        "files": {name: _COMPILER + name for name in ["iree-compile", "iree-lld", "libIREECompiler.so"]},
        "precompile": False,
    },
    "iree_runtime": {
        "files": {
            "iree-benchmark-module": _RUNTIME + "iree-benchmark-module",
            "iree-run-module": _RUNTIME + "iree-run-module",
            "iree-tracy-capture": _TRACY + "iree-tracy-capture",
            "tracy-benchmark-module": _TRACY + "iree-benchmark-module",
        },
        "precompile": False,
    },
    "tensorflow": {"unused": ["tensorflow/include", "tensorflow/xla_aot_runtime_src"]},
    # The package index has only PyTorch's CUDA build, which is 20 times the size.
    "torch": {"fallback": Label("//tools/locks:torch_cuda.txt")},
    "zig": {"precompile": False, "unused": ["ziglang/lib/" + folder for folder in _UNUSED_BY_ZIG]},
}

def tool_repositories(interpreter, qemu):
    """Declares the repositories of the interpreter, QEMU, the wheels and the other compilers.

    Args:
      interpreter: Label of a Python executable, or None for the machine's.
      qemu: Label of one of qemu-user's programs, or None for the machine's.
    """
    python_repository(name = "iree_bench_python", interpreter = interpreter)
    qemu_repository(name = "iree_bench_qemu", binary = qemu)
    for lock in _LOCKS:
        wheels_repository(name = "iree_bench_" + lock, lock = Label("//tools/locks:%s.txt" % lock), **_OPTIONS.get(lock, {}))
    wheels_hub(name = "iree_bench_wheels", locks = _LOCKS)
    compiler_repositories()
    candidates_repository(name = "iree_bench_candidates")
    host_repository(name = "iree_bench_host")

    wheel_file(
        name = "iree_bench_plotly",
        path = "plotly/package_data/plotly.min.js",
        requirement = "plotly==7.3.0",
        sha256 = "4b29097454a18212a93c807946f475714bbc18c54cada8ae062589156330013f",
    )
