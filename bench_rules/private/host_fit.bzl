"""What this machine lacks for a benchmark. A test can't skip itself, so this is known in analysis."""

load("@iree_bench_host//:size.bzl", "HOST_CORES", "HOST_FEATURES", "HOST_MEMORY_GIB")
load(":compile_flags.bzl", "parse_flags")
load(":cpus.bzl", "CPUS", "LINUX_NAMES")
load(":host.bzl", "HOST_ARCHITECTURE")

visibility("private")

def features_that_host_lacks(architecture, flags):
    """The CPU features that a platform's code may use, and this machine doesn't have.

    Args:
      architecture: The platform's.
      flags: The platform's, for iree-compile.

    Returns:
      A list of LLVM's names.
    """
    if architecture != HOST_ARCHITECTURE or not HOST_FEATURES:
        return []
    given = dict(parse_flags(flags))
    cpu = given.get("iree-llvmcpu-target-cpu")
    is_used = {name: True for cpus, names in CPUS[architecture].items() if cpu in cpus.split(" ") for name in names.split(" ")}
    is_used |= {each[1:]: each[0] == "+" for each in given.get("iree-llvmcpu-target-cpu-features", "").split(",") if each}
    return [name for name, in_linux in LINUX_NAMES[architecture].items() if is_used.get(name) and in_linux not in HOST_FEATURES]

def host_shortfall(threads, min_memory_gib, platform = None):
    """What this machine lacks for a benchmark.

    Args:
      threads: As in iree_benchmark.
      min_memory_gib: As in iree_benchmark.
      platform: An IreePlatformInfo, where it is known.

    Returns:
      A sentence, or None.
    """
    features = features_that_host_lacks(platform.architecture, platform.flags) if platform else []
    if features:
        return "The platform %s uses %s, which this machine's CPU lacks." % (platform.name, ", ".join(features))
    if threads and HOST_CORES and threads > HOST_CORES:
        return "It needs %d cores, and this machine has %d." % (threads, HOST_CORES)
    if min_memory_gib and HOST_MEMORY_GIB != None and min_memory_gib > HOST_MEMORY_GIB:
        return "It needs %d GiB of memory, and this machine has %d." % (min_memory_gib, HOST_MEMORY_GIB)
    return None
