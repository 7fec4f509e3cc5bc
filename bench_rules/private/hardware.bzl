"""The iree_devices that are real: this machine, and what ssh or adb reaches."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load(":host.bzl", "HOST_ARCHITECTURE")
load(":host_fit.bzl", "host_shortfall")
load(":labels.bzl", "refuse")
load(":providers.bzl", "IreeDeviceInfo")
load(":tables.bzl", "ARCHITECTURES", "BACKENDS")
load(":transitions.bzl", "only_for_a_run")

visibility("private")

_DEVICES_FLAG = Label("//platforms:devices")

# Each tool of a runtime, and where a wheel has it.
_RUNTIME = {
    "benchmark_module": "_runtime_libs/iree-benchmark-module",
    "run_module": "_runtime_libs/iree-run-module",
    "tracy_benchmark_module": "_runtime_libs_tracy/iree-benchmark-module",
}

# What finds and chooses a GPU, here. A remote command has the device's own environment.
_GPU_VARIABLES = ["CUDA_DEVICE_ORDER", "CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "LD_LIBRARY_PATH", "ROCR_VISIBLE_DEVICES", "VK_DRIVER_FILES", "VK_ICD_FILENAMES"]

# Each has its class in tools/iree_bench/devices/kinds.py. `variables` are what its program reads.
KINDS = {
    "adb": struct(
        architecture = "aarch64",
        has_wheels = False,
        is_remote = True,
        variables = ["ADB_SERVER_SOCKET", "ADB_VENDOR_KEYS", "ANDROID_ADB_SERVER_PORT", "ANDROID_SERIAL"],
    ),
    "host": struct(architecture = HOST_ARCHITECTURE, has_wheels = True, is_remote = False, variables = _GPU_VARIABLES),
    "ssh": struct(architecture = None, has_wheels = True, is_remote = True, variables = ["IREE_BENCH_SSH_CONFIG", "SSH_AUTH_SOCK"]),
}

def _address(ctx):
    addresses = {}
    for entry in ctx.attr._address[BuildSettingInfo].value:
        hardware, _, address = entry.partition("=")
        if not address:
            refuse(ctx.label, "//platforms:address is %r. Give it as DEVICE=ADDRESS." % entry)
        addresses[hardware] = address
    return addresses.get(ctx.attr.hardware)

def _variables(kind, hardware):
    suffix = "".join([each if each.isalnum() else "_" for each in hardware.upper().elems()])
    return ["HOME", "IREE_BENCH_ADDRESS_" + suffix, "IREE_BENCH_GPU", "PATH"] + kind.variables

def _hardware_impl(ctx):
    attr, kind = ctx.attr, KINDS[ctx.attr.kind]
    is_missing = attr.hardware and attr.hardware not in attr._devices[BuildSettingInfo].value
    settings = {
        "address": _address(ctx),
        "architecture": attr.architecture,
        "cores": json.decode(attr.cores),
        "folder": attr.folder,
        "governor": attr.governor,
        "gpu": attr._gpu[BuildSettingInfo].value,
        "gpu_family": attr.gpu_family,
        "hardware": attr.hardware,
        "kind": attr.kind,
        "stall_seconds": attr.stall_timeout,
    }
    return [IreeDeviceInfo(
        architectures = [attr.architecture if backend == "llvm-cpu" else backend for backend in attr.backends],
        emulator = None,
        hardware = struct(
            aarch64_wheels = ctx.files.aarch64_wheels,
            can_use_toolchain = kind.has_wheels and attr.architecture == HOST_ARCHITECTURE,
            # A sandbox would hide agents' sockets, and make /sys read-only.
            is_sandboxed = not (attr.hardware or attr.governor),
            runtime = {name: getattr(ctx.files, name)[0] for name in _RUNTIME if getattr(ctx.files, name)},
            settings = {name: value for name, value in settings.items() if value},
            variables = _variables(kind, attr.hardware) if attr.hardware else [],
        ),
        name = ctx.label.name,
        runtime_version = attr.runtime_version or None,
        skip_reason = "No {0} device is declared. If there is one, pass --@rules_iree_bench//platforms:devices={0}".format(attr.hardware) if is_missing else None,
    )]

_hardware = rule(
    implementation = _hardware_impl,
    attrs = {name: attr.label(allow_files = True) for name in _RUNTIME} | {
        "aarch64_wheels": attr.label(),
        "architecture": attr.string(values = ARCHITECTURES.keys()),
        "backends": attr.string_list(),
        "constraints": attr.label(),
        "cores": attr.string(),
        "folder": attr.string(),
        "governor": attr.string(),
        "gpu_family": attr.string(),
        "hardware": attr.string(),
        "kind": attr.string(),
        "runtime_version": attr.string(),
        "stall_timeout": attr.int(),
        "_address": attr.label(default = "//platforms:address"),
        "_devices": attr.label(default = _DEVICES_FLAG),
        "_gpu": attr.label(default = "//platforms:gpu"),
    },
    provides = [IreeDeviceInfo],
)

def _only_if_declared(name, hardware):
    native.config_setting(
        name = name + ".declared",
        flag_values = {Label(":for_library"): "False", Label(":for_run"): "True", _DEVICES_FLAG: hardware},
        visibility = ["//visibility:private"],
    )
    return select({
        ":%s.declared" % name: [],
        Label(":is_for_module_run"): [Label("@platforms//:incompatible")],
        "//conditions:default": [],
    })

def is_host(device):
    """Whether an IreeDeviceInfo is this machine."""
    return bool(device.hardware) and device.hardware.settings["kind"] == "host"

def skip_reason(device, platform, threads, min_memory_gib):
    """Why Bazel skips a benchmark with these needs on this IreeDeviceInfo, or None."""
    return device.skip_reason or (host_shortfall(threads, min_memory_gib, platform) if is_host(device) else None)

def _device_kind_impl(ctx):
    return [config_common.FeatureFlagInfo(value = "host" if is_host(ctx.attr.device[IreeDeviceInfo]) else "other")]

_device_kind = rule(implementation = _device_kind_impl, attrs = {"device": attr.label(providers = [IreeDeviceInfo])})

def only_on_host(name, device, value, **kwargs):
    """Selects `value` if the device is this machine, which a macro can't tell from its label."""
    _device_kind(name = name + ".device_kind", device = device, **kwargs)
    native.config_setting(name = name + ".on_host", flag_values = {":%s.device_kind" % name: "host"}, **kwargs)
    return select({":%s.on_host" % name: value, "//conditions:default": None})

def _only_if_host_suffices():
    return select({Label(":does_outgrow_host"): [Label("@platforms//:incompatible")], "//conditions:default": []})

def _are_cores(cores):
    if type(cores) == "list":
        return cores and all([type(core) == "int" and core >= 0 for core in cores])
    return cores in [None, "big", "little"]

def hardware_device(name, kind, architecture = None, backends = None, cores = None, hardware = None, **kwargs):
    """The part of iree_device for these kinds.

    Args:
      name: As in iree_device, like the rest.
      kind: A key of KINDS.
      architecture: Defaults to the kind's.
      backends: Defaults to all that can be there.
      cores: A class or a list.
      hardware: Defaults to a remote one's name.
      **kwargs: For the rule.
    """
    known = KINDS[kind]
    architecture = architecture or known.architecture
    hardware = hardware or (name if known.is_remote else None)
    if architecture not in ARCHITECTURES:
        refuse(name, "architecture = %r. Give one of %s." % (architecture, ARCHITECTURES.keys()))
    if not _are_cores(cores):
        refuse(name, "cores = %r. Give \"big\", \"little\" or a list of numbers." % (cores,))
    if [backend for backend in backends or [] if backend not in BACKENDS]:
        refuse(name, "backends = %r. Give some of %s." % (backends, BACKENDS.keys()))
    needs_wheel = known.has_wheels and architecture == "aarch64" and architecture != HOST_ARCHITECTURE and not kwargs.get("runtime_version")
    _hardware(
        name = name,
        aarch64_wheels = only_for_a_run(Label("@iree_bench_iree_aarch64//:files")) if needs_wheel else None,
        architecture = architecture,
        backends = backends or [name for name, row in BACKENDS.items() if hardware or not row["gpu_software"]],
        cores = json.encode(cores),
        hardware = hardware,
        kind = kind,
        target_compatible_with = (
            (_only_if_declared(name, hardware) if hardware else []) +
            ([] if known.is_remote else _only_if_host_suffices())
        ),
        **kwargs
    )

def device_runtime(label, device, iree):
    """Chooses the tools that run a module on hardware.

    Args:
      label: The benchmark's.
      device: An IreeDeviceInfo, from the configuration for a run.
      iree: The module's IreeToolchainInfo.

    Returns:
      A dict of the Files, by their names in a description.
    """
    hardware = device.hardware
    if device.runtime_version:
        runtime = hardware.runtime
    elif hardware.can_use_toolchain:
        runtime = {name: getattr(iree, name) for name in _RUNTIME if getattr(iree, name)}
    else:
        runtime = {
            name: file
            for name, path in _RUNTIME.items()
            for file in hardware.aarch64_wheels
            if file.path.endswith("/%s/%s" % (iree.runtime_version, path))
        }
    if "run_module" not in runtime or "benchmark_module" not in runtime:
        refuse(label, (
            "no wheel of IREE %s runs on the device %s. Build iree-run-module and iree-benchmark-module for it, " % (iree.runtime_version, device.name) +
            "and name them in its iree_device or, for the stock phones, in //platforms:android_run_module and :android_benchmark_module."
        ))
    return runtime
