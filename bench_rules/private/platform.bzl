"""iree_platform"""

load(":compile_flags.bzl", "check_compile_flags")
load(":host_fit.bzl", "features_that_host_lacks")
load(":labels.bzl", "refuse")
load(":overrides.bzl", "COMPILER_ATTRS", "default_iree")
load(":providers.bzl", "IreeDeviceInfo", "IreePlatformInfo")
load(":tables.bzl", "ARCHITECTURES", "BACKENDS")
load(":toolchain.bzl", "TOOLCHAIN_TYPE")
load(":transitions.bzl", "default_device_transition", "platform_fields_name")
load(":zig.bzl", "zig_compiler_rt")

visibility("//bench_rules/...")

def _compile_sample(ctx, suffix, flags = []):
    iree = default_iree(ctx)
    sample = ctx.actions.declare_file(ctx.label.name + suffix)
    ctx.actions.run(
        executable = iree.compiler,
        arguments = [ctx.actions.args().add(ctx.file._sample).add_all(ctx.attr.flags + flags).add("-o", sample)],
        inputs = [ctx.file._sample],
        tools = [iree.compiler_files],
        outputs = [sample],
        mnemonic = "IreePlatform",
        progress_message = "Finding the extensions of " + ctx.attr.platform_name,
        toolchain = TOOLCHAIN_TYPE,
    )
    return sample

def _platform_fields_impl(ctx):
    cpu = ARCHITECTURES.get(ctx.attr.architecture)

    # Of a 32-bit Arm CPU's name, IREE would only warn that it can't list the features.
    unnamed = ["--iree-llvmcpu-target-cpu=generic"] if ctx.attr.architecture == "arm" else []
    return [IreePlatformInfo(
        architecture = ctx.attr.architecture,
        builtins = ctx.file.builtins,
        cpu_target = _compile_sample(ctx, ".mlir", ["--compile-to=preprocessing"] + unnamed) if cpu else None,
        device = ctx.attr.device[0][IreeDeviceInfo],
        drivers = ctx.attr.drivers,
        emulation = struct(
            cpu = ctx.attr.plain_cpu,
            sample = _compile_sample(ctx, ".vmfb") if cpu and cpu["is_riscv"] else None,
        ),
        flags = ctx.attr.flags,
        is_microcontroller = ctx.attr.is_microcontroller,
        libcalls = ctx.file.libcalls,
        name = ctx.attr.platform_name,
    )]

_platform_fields = rule(
    implementation = _platform_fields_impl,
    attrs = COMPILER_ATTRS | {
        "architecture": attr.string(),
        "builtins": attr.label(allow_single_file = True),
        "device": attr.label(cfg = default_device_transition, providers = [IreeDeviceInfo]),
        "drivers": attr.string_list(),
        "flags": attr.string_list(),
        "is_microcontroller": attr.bool(),
        "libcalls": attr.label(allow_single_file = True),
        "outgrows_host": attr.bool(),
        "plain_cpu": attr.string(doc = "The CPU's name, unless features change it."),
        "platform_name": attr.string(),
        "_sample": attr.label(default = ":sample.mlir", allow_single_file = True),
    },
    toolchains = [TOOLCHAIN_TYPE],
    provides = [IreePlatformInfo],
)

# Bazel's CPU for each kind of 32-bit Arm, by what follows `arm` or `thumb` in a triple.
_ARM_CPUS = {"v6m": "armv6-m", "v7em": "armv7e-m", "v7m": "armv7-m", "v8.1m": "armv8-m", "v8m": "armv8-m", "v7": "armv7", "": "aarch32"}

# IREE lists no features for a 32-bit Arm CPU's name, and the presets need these.
_ARM_FEATURES = {name: ["+dsp"] for name in ["cortex-m4", "cortex-m7", "cortex-m33", "cortex-m35p"]} | {
    name: ["+dsp", "+mve", "+mve.fp"]
    for name in ["cortex-m52", "cortex-m55", "cortex-m85"]
}

def _architecture(name, triple):
    first = triple.partition("-")[0]
    if first.startswith(("armv", "thumb")) and not first.startswith("thumbeb"):
        return "arm"
    if first not in ARCHITECTURES:
        refuse(name, "triple = %r names no known architecture. Start it with one of %s, or with a 32-bit Arm such as thumbv7em." % (triple, ARCHITECTURES.keys()))
    return first

def _constraints(architecture, triple):
    parts, cpu = triple.split("-"), architecture
    if architecture == "arm":
        version = parts[0].removeprefix("arm").removeprefix("thumb")
        cpu = [each for start, each in _ARM_CPUS.items() if version.startswith(start)][0]
        cpu += "f" if cpu == "armv7e-m" and triple.endswith("hf") else ""
    os = "android" if "android" in triple else "linux" if "linux" in parts else "none"
    return [Label("@platforms//cpu:" + cpu), Label("@platforms//os:" + os)]

def iree_platform(
        name,
        backend = "llvm-cpu",
        triple = None,
        cpu = None,
        abi = None,
        cpu_features = [],
        gpu = None,
        flags = [],
        libcalls = None,
        device = None,
        constraint_values = [],
        microcontroller = None,
        **kwargs):
    """Declares a Bazel platform that IREE can compile for. Name it directly, not through an alias.

    Args:
      name: The platform's name, also in results.
      backend: `llvm-cpu`, `cuda`, `hip`, `metal`, `vulkan`, or `vmvx`, IREE's portable interpreter.
      triple: For llvm-cpu, LLVM's target triple. The platform's CPU and OS constraints follow from it. On 32-bit Arm,
        an ending of `hf` selects the hard-float ABI, as in `thumbv7em-none-eabihf`.
      cpu: For llvm-cpu, LLVM's name for the CPU.
      abi: For llvm-cpu, the ABI, such as `lp64d`.
      cpu_features: For llvm-cpu, features such as `["+m", "+v"]`.
      gpu: For cuda, hip and vulkan, the GPU's architecture, such as `sm_80`, `gfx942`, `rdna3` or `valhall4`.
      flags: More iree-compile flags for every module on this platform.
      libcalls: For llvm-cpu, whether to link in routines for what the CPU has no instruction for, such as
        converting int64 to float. Defaults to True on 32-bit CPUs.
      device: Where its modules run by default. Defaults to the emulator for llvm-cpu, and otherwise to this machine.
        Give `@rules_iree_bench//platforms:host` to time a platform that this machine can run.
      constraint_values: More constraints.
      microcontroller: Whether a suite makes an [iree_cc_library](firmware.md) for it, and not an iree_module. Defaults to True
        on 32-bit Arm, unless it has a `device` and an operating system.
      **kwargs: More attributes of Bazel's `platform`.
    """
    if backend not in BACKENDS:
        refuse(name, "backend = %r is unknown. Use one of %s." % (backend, BACKENDS.keys()))
    known = BACKENDS[backend]
    architecture = _architecture(name, triple) if triple else backend
    is_arm = architecture == "arm"
    implied = [each for each in _ARM_FEATURES.get(cpu, []) if each not in cpu_features] if is_arm else []
    fields = {"abi": abi, "cpu": cpu, "cpu_features": ",".join(implied + cpu_features), "gpu": gpu, "triple": triple}
    if (libcalls or microcontroller) and not triple:
        refuse(name, "the %s backend has no use for %s. Remove it." % (backend, "libcalls" if libcalls else "microcontroller"))
    for field, value in fields.items():
        if value and field not in known["attributes"]:
            refuse(name, "the %s backend has no use for %s. Remove it." % (backend, field))
        if not value and field in known["required"]:
            refuse(name, "the %s backend needs %s. Add it." % (backend, field))

    # IREE replaces the triple's ending with its own, and would take the hard-float ABI.
    float_abi = ["--iree-llvmcpu-target-float-abi=" + ("hard" if triple.endswith("hf") else "soft")] if is_arm else []
    repairs = ARCHITECTURES[architecture]["repair_flags"] if triple else []
    flags = known["flags"] + [known["attributes"][field] + value for field, value in fields.items() if value] + float_abi + repairs + flags
    check_compile_flags(name, flags)
    if microcontroller == None:
        microcontroller = is_arm and not (device and "linux" in triple)
    own_constraints = [Label(":is_iree_platform")] + ([Label(":is_microcontroller")] if microcontroller else [])

    native.platform(
        name = name,
        constraint_values = own_constraints + (_constraints(architecture, triple) if triple else []) + constraint_values,
        **kwargs
    )
    if libcalls == None and triple:
        libcalls = ARCHITECTURES[architecture]["needs_libcalls"]
    helper = {"tags": ["manual"], "visibility": ["//visibility:private"]}
    if libcalls:
        zig_compiler_rt(name + ".libcalls.o", triple, cpu, cpu_features, srcs = [Label("//tools/iree_bench/firmware:c/floats.c")], **helper)
    if triple:
        zig_compiler_rt(name + ".builtins.o", triple, cpu, cpu_features, is_compact = True, **helper)
    native.alias(name = name + ".device", actual = device or Label(known["device"]), **helper)
    _platform_fields(
        name = platform_fields_name(name),
        architecture = architecture,
        builtins = name + ".builtins.o" if triple else None,
        device = select({Label(":is_on_host"): Label("//platforms:host"), "//conditions:default": name + ".device"}),
        drivers = known["drivers"],
        flags = flags,
        is_microcontroller = microcontroller,
        libcalls = name + ".libcalls.o" if libcalls else None,
        outgrows_host = bool(features_that_host_lacks(architecture, flags)),
        plain_cpu = None if cpu_features and not is_arm else cpu,
        platform_name = name,
        tags = ["manual"],
        # Modules reach it through a setting in this repository.
        visibility = [Label(":__pkg__")],
    )
