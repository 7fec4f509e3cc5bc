"""iree_platform"""

load(":compile_flags.bzl", "check_compile_flags")
load(":labels.bzl", "refuse")
load(":overrides.bzl", "COMPILER_ATTRS", "default_iree")
load(":providers.bzl", "IreeDeviceInfo", "IreePlatformInfo")
load(":tables.bzl", "ARCHITECTURES", "BACKENDS")
load(":toolchain.bzl", "TOOLCHAIN_TYPE")
load(":transitions.bzl", "platform_fields_name")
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
    return [IreePlatformInfo(
        architecture = ctx.attr.architecture,
        cpu_target = _compile_sample(ctx, ".mlir", ["--compile-to=preprocessing"]) if cpu else None,
        device = ctx.attr.device[IreeDeviceInfo],
        drivers = ctx.attr.drivers,
        emulation = struct(
            cpu = ctx.attr.plain_cpu,
            sample = _compile_sample(ctx, ".vmfb") if cpu and cpu["is_riscv"] else None,
        ),
        flags = ctx.attr.flags,
        libcalls = ctx.file.libcalls,
        name = ctx.attr.platform_name,
    )]

_platform_fields = rule(
    implementation = _platform_fields_impl,
    attrs = COMPILER_ATTRS | {
        "architecture": attr.string(),
        "device": attr.label(providers = [IreeDeviceInfo]),
        "drivers": attr.string_list(),
        "flags": attr.string_list(),
        "libcalls": attr.label(allow_single_file = True),
        "plain_cpu": attr.string(doc = "The CPU's name, unless features change it."),
        "platform_name": attr.string(),
        "_sample": attr.label(default = ":sample.mlir", allow_single_file = True),
    },
    toolchains = [TOOLCHAIN_TYPE],
    provides = [IreePlatformInfo],
)

def _constraints(name, triple):
    parts = triple.split("-")
    if parts[0] not in ARCHITECTURES:
        refuse(name, "triple = %r names no known architecture. Start it with one of %s." % (triple, ARCHITECTURES.keys()))
    os = "android" if "android" in triple else "linux" if "linux" in parts else "none"
    return [Label("@platforms//cpu:" + parts[0]), Label("@platforms//os:" + os)]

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
        **kwargs):
    """Declares a Bazel platform that IREE can compile for. Name it directly, not through an alias.

    Args:
      name: The platform's name, also in results.
      backend: `llvm-cpu`, `cuda`, `vulkan`, or `vmvx`, IREE's portable interpreter.
      triple: For llvm-cpu, LLVM's target triple. The platform's CPU and OS constraints follow from it.
      cpu: For llvm-cpu, LLVM's name for the CPU.
      abi: For llvm-cpu, the ABI, such as `lp64d`.
      cpu_features: For llvm-cpu, features such as `["+m", "+v"]`.
      gpu: For cuda and vulkan, the GPU's architecture, such as `sm_80`, `rdna3` or `valhall4`.
      flags: More iree-compile flags for every module on this platform.
      libcalls: For llvm-cpu, whether to link in routines for what the CPU has no instruction for, such as
        converting int64 to float. Defaults to True on riscv32.
      device: Where its modules run by default. Defaults to the emulator for llvm-cpu, and otherwise to this machine.
        Give `@rules_iree_bench//platforms:host` to time a platform that this machine can run.
      constraint_values: More constraints.
      **kwargs: More attributes of Bazel's `platform`.
    """
    if backend not in BACKENDS:
        refuse(name, "backend = %r is unknown. Use one of %s." % (backend, BACKENDS.keys()))
    known = BACKENDS[backend]
    fields = {"abi": abi, "cpu": cpu, "cpu_features": ",".join(cpu_features), "gpu": gpu, "triple": triple}
    if libcalls and not triple:
        refuse(name, "the %s backend has no use for libcalls. Remove it." % backend)
    for field, value in fields.items():
        if value and field not in known["attributes"]:
            refuse(name, "the %s backend has no use for %s. Remove it." % (backend, field))
        if not value and field in known["required"]:
            refuse(name, "the %s backend needs %s. Add it." % (backend, field))
    flags = known["flags"] + [known["attributes"][field] + value for field, value in fields.items() if value] + flags
    check_compile_flags(name, flags)
    architecture = triple.partition("-")[0] if triple else backend

    native.platform(
        name = name,
        constraint_values = [Label(":is_iree_platform")] + (_constraints(name, triple) if triple else []) + constraint_values,
        **kwargs
    )
    if libcalls == None and triple:
        libcalls = ARCHITECTURES[architecture]["needs_libcalls"]
    if libcalls:
        zig_compiler_rt(name + ".libcalls.o", architecture, cpu, cpu_features, tags = ["manual"], visibility = ["//visibility:private"])
    _platform_fields(
        name = platform_fields_name(name),
        architecture = architecture,
        device = device or Label(known["device"]),
        drivers = known["drivers"],
        flags = flags,
        libcalls = name + ".libcalls.o" if libcalls else None,
        plain_cpu = None if cpu_features else cpu,
        platform_name = name,
        tags = ["manual"],
        # Modules reach it through a setting in this repository.
        visibility = [Label(":__pkg__")],
    )
