"""iree_platform"""

load(":compile_flags.bzl", "check_compile_flags")
load(":cpus.bzl", "CPU_ARCHITECTURES")
load(":labels.bzl", "refuse")
load(":overrides.bzl", "COMPILER_ATTRS", "default_iree")
load(":providers.bzl", "IreeDeviceInfo", "IreePlatformInfo")
load(":toolchain.bzl", "TOOLCHAIN_TYPE")
load(":transitions.bzl", "platform_fields_name")
load(":zig.bzl", "zig_compiler_rt")

visibility("//bench_rules/...")

# `fields` maps iree_platform's attributes to iree-compile's flags.
_BACKENDS = {
    "cuda": struct(
        device = Label("//platforms:cuda_gpu"),
        drivers = ["cuda"],
        fields = {"gpu": "--iree-cuda-target="},
        flags = ["--iree-hal-target-device=cuda"],
        required = ["gpu"],
    ),
    "llvm-cpu": struct(
        device = Label("//platforms:emulator"),
        drivers = ["local-sync", "local-task"],
        fields = {
            "abi": "--iree-llvmcpu-target-abi=",
            "cpu": "--iree-llvmcpu-target-cpu=",
            "cpu_features": "--iree-llvmcpu-target-cpu-features=",
            "triple": "--iree-llvmcpu-target-triple=",
        },
        flags = ["--iree-hal-target-device=local", "--iree-hal-local-target-device-backends=llvm-cpu"],
        required = ["triple", "cpu"],
    ),
    "vmvx": struct(
        device = Label("//platforms:host"),
        drivers = ["local-sync", "local-task"],
        fields = {},
        flags = ["--iree-hal-target-device=local", "--iree-hal-local-target-device-backends=vmvx"],
        required = [],
    ),
    "vulkan": struct(
        device = Label("//platforms:vulkan_gpu"),
        drivers = ["vulkan"],
        fields = {"gpu": "--iree-vulkan-target="},
        flags = ["--iree-hal-target-device=vulkan"],
        required = ["gpu"],
    ),
}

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
    is_cpu = ctx.attr.architecture in CPU_ARCHITECTURES
    return [IreePlatformInfo(
        architecture = ctx.attr.architecture,
        cpu_target = _compile_sample(ctx, ".mlir", ["--compile-to=preprocessing"]) if is_cpu else None,
        device = ctx.attr.device[IreeDeviceInfo],
        drivers = ctx.attr.drivers,
        emulation = struct(
            cpu = ctx.attr.plain_cpu,
            sample = _compile_sample(ctx, ".vmfb") if ctx.attr.architecture.startswith("riscv") else None,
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
    if parts[0] not in CPU_ARCHITECTURES:
        refuse(name, "triple = %r names no known architecture. Start it with one of %s." % (triple, CPU_ARCHITECTURES))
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
      triple: llvm-cpu: LLVM's target triple. The platform's CPU and OS constraints follow from it.
      cpu: llvm-cpu: LLVM's name for the CPU.
      abi: llvm-cpu: the ABI, such as `lp64d`.
      cpu_features: llvm-cpu: features such as `["+m", "+v"]`.
      gpu: cuda and vulkan: the GPU's architecture, such as `sm_80`, `rdna3` or `valhall4`.
      flags: More iree-compile flags for every module on this platform.
      libcalls: llvm-cpu: whether to link in routines for what the CPU has no instruction for, such as
        converting int64 to float. Defaults to True on riscv32.
      device: Where its modules run by default. Defaults to the emulator for llvm-cpu, and otherwise to this machine.
        Give `@rules_iree_bench//platforms:host` to time a platform that this machine can run.
      constraint_values: More constraints.
      **kwargs: For Bazel's `platform`.
    """
    if backend not in _BACKENDS:
        refuse(name, "backend = %r is unknown. Use one of %s." % (backend, _BACKENDS.keys()))
    known = _BACKENDS[backend]
    fields = {"abi": abi, "cpu": cpu, "cpu_features": ",".join(cpu_features), "gpu": gpu, "triple": triple}
    if libcalls and not triple:
        refuse(name, "the %s backend has no use for libcalls. Remove it." % backend)
    for field, value in fields.items():
        if value and field not in known.fields:
            refuse(name, "the %s backend has no use for %s. Remove it." % (backend, field))
        if not value and field in known.required:
            refuse(name, "the %s backend needs %s. Add it." % (backend, field))
    flags = known.flags + [known.fields[field] + value for field, value in fields.items() if value] + flags
    check_compile_flags(name, flags)
    architecture = triple.partition("-")[0] if triple else backend

    native.platform(
        name = name,
        constraint_values = [Label(":is_iree_platform")] + (_constraints(name, triple) if triple else []) + constraint_values,
        **kwargs
    )
    libcalls = architecture == "riscv32" if libcalls == None else libcalls
    if libcalls:
        zig_compiler_rt(name + ".libcalls.o", architecture, cpu, cpu_features, tags = ["manual"], visibility = ["//visibility:private"])
    _platform_fields(
        name = platform_fields_name(name),
        architecture = architecture,
        device = device or known.device,
        drivers = known.drivers,
        flags = flags,
        libcalls = name + ".libcalls.o" if libcalls else None,
        plain_cpu = None if cpu_features else cpu,
        platform_name = name,
        tags = ["manual"],
        # Modules reach it through a setting in this repository.
        visibility = [Label(":__pkg__")],
    )
