"""iree_device, and the stock devices that are in this machine."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load("@platforms//host:constraints.bzl", "HOST_CONSTRAINTS")
load(":labels.bzl", "refuse")
load(":providers.bzl", "IreeDeviceInfo")

visibility(["//bench_rules/...", "//platforms"])

CPU_ARCHITECTURES = ["aarch64", "riscv32", "riscv64", "x86_64"]
HOST_ARCHITECTURE = [Label(value).name for value in HOST_CONSTRAINTS if Label(value).package == "cpu"][0]

_DEVICES_FLAG = Label("//platforms:devices")

def _only_for_a_run(value, otherwise = None):
    """Every module depends on its default device, and compiling must not fetch what running needs."""
    return select({Label(":is_for_run"): value, "//conditions:default": otherwise})

def _local_device_impl(ctx):
    hardware = ctx.attr.hardware
    missing = hardware and hardware not in ctx.attr._devices[BuildSettingInfo].value
    return [IreeDeviceInfo(
        architectures = ctx.attr.architectures,
        emulator = None,
        name = ctx.label.name,
        runtime_version = None,
        skip_reason = "No {0} device is declared. If there is one, pass --@rules_iree_bench//platforms:devices={0}".format(hardware) if missing else None,
    )]

_local_device = rule(
    implementation = _local_device_impl,
    attrs = {
        "architectures": attr.string_list(),
        "hardware": attr.string(),
        "_devices": attr.label(default = _DEVICES_FLAG),
    },
    provides = [IreeDeviceInfo],
)

def local_device(name, architectures, hardware = None):
    """Declares a device in this machine.

    Args:
      name: The device's name in results.
      architectures: The platforms' architectures that it runs.
      hardware: What //platforms:devices must list for it to be used. None if it is always there.
    """
    compatibility = []
    if hardware:
        native.config_setting(
            name = name + "_declared",
            flag_values = {Label(":for_run"): "True", _DEVICES_FLAG: hardware},
            visibility = ["//visibility:private"],
        )
        compatibility = select({
            name + "_declared": [],
            Label(":is_for_run"): [Label("@platforms//:incompatible")],
            "//conditions:default": [],
        })
    _local_device(name = name, architectures = architectures, hardware = hardware, target_compatible_with = compatibility)

def _emulator_impl(ctx):
    return [IreeDeviceInfo(
        architectures = CPU_ARCHITECTURES,
        emulator = struct(
            benchmark_module = ctx.file.benchmark_module,
            bridge = ctx.files.bridge,
            qemu = ctx.files.qemu,
            qemu_cpu = ctx.attr.qemu_cpu,
            run_module = ctx.file.run_module,
            stall_timeout = ctx.attr.stall_timeout,
            sysroot = ctx.files.sysroot,
            tool = ctx.attr.tool[DefaultInfo] if ctx.attr.tool else None,
        ),
        name = ctx.label.name,
        runtime_version = ctx.attr.runtime_version or None,
        skip_reason = None,
    )]

_emulator = rule(
    implementation = _emulator_impl,
    attrs = {
        "benchmark_module": attr.label(allow_single_file = True),
        "bridge": attr.label(),
        "qemu": attr.label(),
        "qemu_cpu": attr.string(),
        "run_module": attr.label(allow_single_file = True),
        "runtime_version": attr.string(),
        "stall_timeout": attr.int(),
        "sysroot": attr.label_list(allow_files = True),
        "tool": attr.label(cfg = "exec", executable = True),
    },
    provides = [IreeDeviceInfo],
)

def iree_device(
        name,
        kind = "emulator",
        qemu_cpu = None,
        stall_timeout = None,
        run_module = None,
        benchmark_module = None,
        sysroot = None,
        runtime_version = None,
        **kwargs):
    """Declares where modules run. Name it in a benchmark's or a platform's `device`.

    Args:
      name: The device's name, also in results.
      kind: `emulator`.
      qemu_cpu: QEMU's `-cpu`, in place of the derived one.
      stall_timeout: Seconds without a finished workgroup before the run counts as hung. Defaults to 1,800.
      run_module: An iree-run-module built for the platform. Without it, the host's runs the module.
      benchmark_module: The iree-benchmark-module that goes with it.
      sysroot: The directory, or the files, of their dynamic loader and libraries.
      runtime_version: Shown in results for that runtime.
      **kwargs: The attributes common to all rules.
    """
    if kind != "emulator":
        refuse(name, "kind = %r is unknown. Use \"emulator\"." % kind)
    if bool(run_module) != bool(benchmark_module) or (sysroot and not run_module):
        refuse(name, "a runtime of your own needs both run_module and benchmark_module. Add what is missing.")
    _emulator(
        name = name,
        benchmark_module = _only_for_a_run(benchmark_module),
        bridge = _only_for_a_run(Label("//tools/emulator:bridge")),
        qemu = _only_for_a_run(Label("@iree_bench_qemu//:files")),
        qemu_cpu = qemu_cpu,
        run_module = _only_for_a_run(run_module),
        stall_timeout = stall_timeout,
        runtime_version = (runtime_version or "unknown") if run_module else None,
        sysroot = _only_for_a_run(sysroot if type(sysroot) == "list" else [sysroot] if sysroot else [], []),
        tool = _only_for_a_run(Label("//tools/iree_bench/emulator")),
        **kwargs
    )
