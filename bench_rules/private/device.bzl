"""iree_device"""

load(":emulation.bzl", "emulator_device")
load(":hardware.bzl", "KINDS", "hardware_device")
load(":labels.bzl", "refuse")
load(":transitions.bzl", "only_for_a_run")

visibility("//bench_rules/...")

def _own_attributes(kind):
    if kind == "emulator":
        return ["clock_mhz", "qemu_cpu", "sysroot"]
    remote = ["architecture", "folder"] if KINDS[kind].is_remote else []
    return ["backends", "cores", "governor", "gpu_family", "hardware", "tracy_benchmark_module"] + remote

def iree_device(
        name,
        kind = "emulator",
        architecture = None,
        hardware = None,
        backends = None,
        cores = None,
        governor = None,
        gpu_family = None,
        folder = None,
        qemu_cpu = None,
        stall_timeout = None,
        run_module = None,
        benchmark_module = None,
        tracy_benchmark_module = None,
        sysroot = None,
        runtime_version = None,
        clock_mhz = None,
        **kwargs):
    """Declares [where modules run](devices.md). Name it in a benchmark's or a platform's `device`.

    Args:
      name: The device's name, also in results.
      kind: `emulator`, `host` (this machine), `ssh` or `adb`.
      architecture: For ssh and adb, the architecture of the device's CPU, such as `aarch64` or `riscv64`. For adb it defaults to `aarch64`.
      hardware: The name by which `//platforms:devices` and `//platforms:address` know the device. Several iree_devices may share one name.
        For ssh and adb it defaults to `name`. A host that has no such name needn't be declared.
      backends: The iree_platform backends whose modules it runs. Defaults to all of them or, without `hardware`, to `llvm-cpu` and `vmvx`.
      cores: The cores to pin a benchmark to: `"big"`, `"little"` or a list of numbers.
      governor: The cores' frequency governor while a benchmark runs, such as `performance`.
      gpu_family: A part of the GPU's name. If no GPU matches, the device's benchmarks fail.
      folder: For ssh and adb, where to make the folder `rules_iree_bench`, which holds the uploaded files. For ssh it defaults to `.cache`
        in the user's home, and for adb to `/data/local/tmp`.
      qemu_cpu: For the emulator, QEMU's `-cpu`. By default it follows from the platform.
      stall_timeout: The seconds after which a run counts as hung. On the emulator this limits one workgroup, or one launch of a CUDA kernel, and on
        hardware it limits one process. Defaults to 1,800.
      run_module: An iree-run-module built for the device. Defaults to that of IREE's wheel.
      benchmark_module: The iree-benchmark-module that goes with it.
      tracy_benchmark_module: An iree-benchmark-module that is built with Tracy, for [a trace](devices.md#profiling).
      sysroot: For the emulator, the directory or the files that hold the dynamic loader and libraries of your runtime.
      runtime_version: The version that results show for your runtime.
      clock_mhz: For the emulator, the clock rate of the chip that it stands for. Its results then have [an estimated time](firmware.md#estimate-the-time).
      **kwargs: The attributes common to all rules.
    """
    if kind != "emulator" and kind not in KINDS:
        refuse(name, "kind = %r is unknown. Use one of %s." % (kind, ["emulator"] + KINDS.keys()))
    if bool(run_module) != bool(benchmark_module) or ((sysroot or tracy_benchmark_module) and not run_module):
        refuse(name, "a runtime of your own needs both run_module and benchmark_module. Add what is missing.")
    for attribute, value in {
        "architecture": architecture,
        "backends": backends,
        "clock_mhz": clock_mhz,
        "cores": cores,
        "folder": folder,
        "governor": governor,
        "gpu_family": gpu_family,
        "hardware": hardware,
        "qemu_cpu": qemu_cpu,
        "sysroot": sysroot,
        "tracy_benchmark_module": tracy_benchmark_module and only_for_a_run(tracy_benchmark_module),
    }.items():
        if value != None:
            if attribute not in _own_attributes(kind):
                refuse(name, "a device of kind %s has no use for %s. Remove it." % (kind, attribute))
            kwargs[attribute] = value

    # They count only for a run, since a benchmark must be able to ask any device for its kind.
    constraints = kwargs.pop("target_compatible_with", None)
    if constraints:
        native.filegroup(name = name + ".constraints", target_compatible_with = constraints, tags = ["manual"], visibility = ["//visibility:private"])
        kwargs["constraints"] = only_for_a_run(name + ".constraints")
    kwargs |= {
        "benchmark_module": only_for_a_run(benchmark_module),
        "run_module": only_for_a_run(run_module),
        "runtime_version": (runtime_version or "unknown") if run_module else None,
        "stall_timeout": stall_timeout,
    }
    if kind == "emulator":
        emulator_device(name = name, **kwargs)
    else:
        hardware_device(name = name, kind = kind, **kwargs)
