"""What this machine and its Bazel are."""

visibility("//bench_rules/...")

_ARCHITECTURES = {"aarch64": "aarch64", "amd64": "x86_64", "x86_64": "x86_64"}

# Bazel 9 has these only in rules_cc. The rules_cc that a WORKSPACE gets by default lacks these files.
_LOAD_CC = """\
load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
"""

def host_architecture(rctx):
    """`x86_64` or `aarch64`. It fails on a machine that can't run the tools."""
    if rctx.os.name != "linux" or rctx.os.arch not in _ARCHITECTURES:
        fail("rules_iree_bench needs Linux on x86_64 or aarch64, and this is %s on %s. Use a Linux container or virtual machine." % (rctx.os.name, rctx.os.arch))
    return _ARCHITECTURES[rctx.os.arch]

def _cpu_features(rctx):
    """Those that every core has, by Linux's names."""
    lines = rctx.execute(["grep", "-E", "^(flags|Features)[[:space:]]*:", "/proc/cpuinfo"]).stdout.splitlines()
    kinds = [line.partition(":")[2].split(" ") for line in depset(lines).to_list()]
    return [name for kind in kinds[:1] for name in kind if name and all([name in other for other in kinds])]

def _host_impl(rctx):
    # The rules load this repository, so an unsupported machine is refused before anything is downloaded.
    host_architecture(rctx)

    # nproc would answer with these, if they were set.
    cores = rctx.execute(["nproc"], environment = {"OMP_NUM_THREADS": "", "OMP_THREAD_LIMIT": ""})
    memory = rctx.execute(["grep", "^MemTotal:", "/proc/meminfo"])
    rctx.file("size.bzl", "HOST_CORES = %s\nHOST_MEMORY_GIB = %s\nHOST_FEATURES = %r\n" % (
        None if cores.return_code else int(cores.stdout.strip()),
        None if memory.return_code else int(memory.stdout.removeprefix("MemTotal:").strip(" kB\n")) >> 20,
        _cpu_features(rctx),
    ))
    has_own_cc = native.bazel_version.partition(".")[0] in ["7", "8"]
    rctx.file("cc.bzl", ("" if has_own_cc else _LOAD_CC) + "cc = struct(common = cc_common, info = CcInfo)\n")
    rctx.file("BUILD.bazel", 'exports_files(["cc.bzl", "size.bzl"])\n')

# Has the machine's cores, memory and CPU features, so that Bazel itself can skip a benchmark that needs more.
host_repository = repository_rule(implementation = _host_impl, local = True)
