"""iree_module and iree_cc_library"""

load("@bazel_skylib//lib:shell.bzl", "shell")
load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load(":caller.bzl", "CALLER_ATTRS", "compile_caller")
load(":compile_flags.bzl", "REPEAT_COUNT", "check_compile_flags", "parse_flags")
load(":compiler.bzl", "reporting", "run_compiler")
load(":cuda.bzl", "CUDA_ATTRS", "read_ptx")
load(":description.bzl", "compile_inputs", "describe_module", "label_of")
load(":labels.bzl", "refuse", "script_name")
load(":library.bzl", "LIBRARY_ATTRS", "build_library", "declare_library")
load(":llvm.bzl", "llvm_in")
load(":overrides.bzl", "COMPILER_ATTRS", "default_iree")
load(":preset.bzl", "PRESET_ATTRS", "apply_preset", "compiler_input", "named_compiler_input")
load(":providers.bzl", "IreeDeviceInfo", "IreeImportInfo", "IreeModuleInfo", "IreePlatformInfo", "IreeToolchainInfo")
load(":requests.bzl", "write_description")
load(":tables.bzl", "ARCHITECTURES", "LIBRARY_FLAGS")
load(":toolchain.bzl", "TOOLCHAIN_TYPE")
load(":transitions.bzl", "module_transition")

visibility(["//bench_rules/...", "//benchmarks"])

# IREE's linker, which adds the libcalls only if it can't do without. That leaves other modules as
# plain IREE makes them, and the host code with which the compiler evaluates constants.
_LINKER = """\
#!/bin/sh
root=${{0%{script}}}
for object; do :; done
python=${{RUNFILES_DIR:-}}/{python}
[ -d "$python/lib" ] || python=${{root}}external/{python}
"$python/bin/python3" -I -S -B "${{root}}{broken_routines}" "$object" || exit
"${{root}}{lld}" "$@" 2>/dev/null || exec "${{root}}{lld}" "$@" {libcalls}
"""

def _linker_with_libcalls(ctx, iree, platform):
    """Returns the script, then what it reads.

    A 32-bit CPU has one even without libcalls, so that a call of a broken routine fails to link.
    """
    libcalls = [platform.libcalls] if platform.libcalls else []
    has_broken_routines = ARCHITECTURES.get(platform.architecture, {}).get("needs_libcalls")
    if not (libcalls or has_broken_routines) or not iree.linker:
        return []
    script = ctx.actions.declare_file(script_name(ctx.label, ".linker.sh"))
    text = _LINKER.format(
        broken_routines = ctx.file._broken_routines.path,
        libcalls = "".join(['"${root}%s"' % each.path for each in libcalls]),
        lld = iree.linker.path,
        python = ctx.attr._python.label.workspace_name,
        script = shell.quote(script.path),
    )
    ctx.actions.write(script, text, is_executable = True)

    # The interpreter's library comes with the tool that runs the compiler, as python_rules.bzl explains.
    interpreter = [file for file in ctx.files._python if file.basename != "lib"]
    return [script, ctx.file._broken_routines] + interpreter + libcalls

def _with_linker(module):
    return {"linker": module.linker[0] if module.linker else None, "mlir": compiler_input(module)}

def _compile(ctx, module):
    run_compiler(
        ctx,
        module,
        ctx.executable._compile,
        "Compile",
        _with_linker(module) | reporting(ctx, module),
        inputs = module.linker,
        outputs = [module.vmfb, module.report],
        mnemonic = "IreeCompile",
        progress_message = "Compiling %%{label} for %s" % module.platform.name,
    )

def _find_layers(ctx, module):
    """Only a profile, or a comparison that found a change, needs this."""
    run_compiler(
        ctx,
        module,
        ctx.executable._compile,
        "Layers",
        {"mlir": named_compiler_input(module), "output": module.layers},
        outputs = [module.layers],
        mnemonic = "IreeLayers",
        progress_message = "Finding the layers of each kernel of %{label}",
    )

def _dump_kernels(ctx, module):
    """A compile of its own, since dumping changes the module's debug information."""
    run_compiler(
        ctx,
        module,
        ctx.executable._kernels,
        "Kernels",
        _with_linker(module) | {"output": module.kernels},
        inputs = module.linker,
        outputs = [module.kernels],
        mnemonic = "IreeKernels",
        progress_message = "Dumping the kernels of %{label}",
    )

def _own_flags(ctx):
    repeats = getattr(ctx.attr, "dispatch_repeats", 1)
    if repeats < 1:
        refuse(ctx.label, "dispatch_repeats = %d. Give a whole number from 1, or leave it out." % repeats)
    if repeats > 1 and REPEAT_COUNT in dict(parse_flags(ctx.attr.flags)):
        refuse(ctx.label, "dispatch_repeats sets --%s. Remove that from flags." % REPEAT_COUNT)
    return ctx.attr.flags + (["--%s=%d" % (REPEAT_COUNT, repeats)] if repeats > 1 else [])

def _default_device(ctx, platform):
    """A library runs only on the emulator."""
    if hasattr(ctx.attr, "_emulator") and not platform.device.emulator:
        return ctx.attr._emulator[IreeDeviceInfo]
    return platform.device

def _attributes(ctx, library):
    return ({"prefix": library.prefix} if library else {"dispatch_repeats": ctx.attr.dispatch_repeats}) | {
        "compiler": label_of(ctx.attr.compiler),
        "flags": ctx.attr.flags,
        "platform": label_of(ctx.attr.platform),
        "preset": ctx.attr.preset or None,
        "src": label_of(ctx.attr.src),
    }

def _iree_module_impl(ctx):
    platform, llvm = ctx.attr._platform[IreePlatformInfo], llvm_in(getattr(ctx.attr, "_llvm", None))
    if ctx.attr._for_run[BuildSettingInfo].value:
        return [_default_device(ctx, platform)] + llvm
    is_library = hasattr(ctx.attr, "_emulator") or (hasattr(ctx.attr, "_library") and platform.is_microcontroller)
    library = declare_library(ctx, platform) if is_library else None
    own_flags = _own_flags(ctx)
    flags = own_flags + ctx.attr._more_flags[BuildSettingInfo].value
    check_compile_flags(ctx.label, flags)
    if library and REPEAT_COUNT in dict(parse_flags(flags)):
        refuse(ctx.label, "a library runs each kernel once. Remove dispatch_repeats, or --%s." % REPEAT_COUNT)
    imported = ctx.attr.src[IreeImportInfo]
    if library and (imported.parameters or imported.model.importer.is_dynamic):
        refuse(ctx.label, "a library holds its weights, and takes inputs of one shape. Use a model that has no external parameters, and no ? in inputs.")
    iree = ctx.attr.compiler[IreeToolchainInfo] if ctx.attr.compiler else default_iree(ctx)
    customised = own_flags or ctx.attr.compiler or imported.flags or imported.rewrites or not imported.repairs
    preset = apply_preset(ctx, imported, platform, platform.flags + flags, is_library)
    vmfb = ctx.actions.declare_file(ctx.label.name + (".elf" if library else ".vmfb"))
    module = IreeModuleInfo(
        attributes = _attributes(ctx, library),
        batch_caller = ctx.actions.declare_file(ctx.label.name + ".batch.vmfb") if imported.model.dataset and not library else None,
        cuda = read_ptx(ctx, vmfb) if platform.architecture == "cuda" else None,
        device = _default_device(ctx, platform),
        flags = platform.flags + (LIBRARY_FLAGS if library else []) + preset.flags + flags,
        imported = imported,
        iree = iree,
        kernels = ctx.actions.declare_directory(ctx.label.name + ".kernels"),
        layers = ctx.actions.declare_file(ctx.label.name + ".layers.json"),
        library = library,
        linker = _linker_with_libcalls(ctx, iree, platform),
        own_flags = flags,
        platform = platform,
        preset = preset,
        report = ctx.actions.declare_file(ctx.label.name + ".compile.json"),
        variant = ctx.attr.variant or (ctx.label.name if customised else ctx.attr.preset or "default"),
        vmfb = vmfb,
    )
    if library:
        providers = build_library(ctx, module)
    else:
        providers = [DefaultInfo(files = depset([module.vmfb]))]
        _compile(ctx, module)
        _find_layers(ctx, module)
    if module.batch_caller:
        compile_caller(ctx, module, module.batch_caller, {"dataset": imported.model.dataset, "type": "Inference"})
    _dump_kernels(ctx, module)
    description = write_description(ctx, ".module.json", describe_module(module))
    groups = OutputGroupInfo(
        iree_description = [description],
        iree_explain = [description] + compile_inputs(module),
        compile_report = [module.report],
        image = [module.vmfb] if library else [],
        kernels = [module.kernels],
        parameters = imported.parameters,
    )
    return providers + [groups, module] + llvm

_COMMON_ATTRS = COMPILER_ATTRS | PRESET_ATTRS | {
    "compiler": attr.label(providers = [IreeToolchainInfo], doc = "An iree_toolchain. Defaults to [`//compilers:use`](compilers.md), or else to the registered one."),
    "flags": attr.string_list(doc = "Flags for iree-compile, which follow the platform's flags. `target-cpu=host` is refused, since it can't be cached."),
    "platform": attr.label(
        providers = [platform_common.PlatformInfo],
        doc = "An iree_platform. Defaults to `--platforms`, or else to the stock one for this machine.",
    ),
    "src": attr.label(mandatory = True, providers = [IreeImportInfo], doc = "An iree_model or an iree_import."),
    "variant": attr.string(doc = "The name that results give this choice of flags, rewrites, repairs and compiler. Defaults to the target's name if it has any of those, and otherwise to the preset's name or to `default`."),
    "_broken_routines": attr.label(default = "//tools/iree_bench/compile:broken_routines.py", allow_single_file = True),
    "_python": attr.label(default = "@iree_bench_python//:files"),
    "_kernels": attr.label(default = "//tools/iree_bench/stages:kernels", cfg = "exec", executable = True),
    "_more_flags": attr.label(default = "//compilers:flag"),
    "_platform": attr.label(default = ":target_platform"),
    "_for_run": attr.label(default = ":for_run"),
}

_MODULE = CALLER_ATTRS | CUDA_ATTRS | {
    "dispatch_repeats": attr.int(
        default = 1,
        doc = "Runs each kernel this many times in a row, and divides its benchmarks' times by as much. That hides a GPU's cost of starting work.",
    ),
    "_compile": attr.label(default = "//tools/iree_bench/stages:compile", cfg = "exec", executable = True),
}

_LIBRARY = LIBRARY_ATTRS | {
    "_emulator": attr.label(default = "//platforms:emulator"),
    "_llvm": attr.label(default = ":llvm"),
}

# A library for a microcontroller, and a module for any other platform. A macro can't tell which.
_EITHER = _MODULE | LIBRARY_ATTRS | {"_llvm": attr.label(default = ":llvm_for_microcontroller")}

def _rule(attrs, doc = None):
    return rule(implementation = _iree_module_impl, doc = doc, cfg = module_transition, attrs = _COMMON_ATTRS | attrs, toolchains = [TOOLCHAIN_TYPE])

iree_module = _rule(
    _MODULE,
    "Compiles a model to `<name>.vmfb` for one platform. The `compile_report` output group has its statistics, the `parameters` group any [weights outside it](sources.md#keep-the-weights-outside-the-module), and the [`kernels`](causes.md#read-every-kernel) group each kernel's MLIR and assembly.",
)

iree_cc_library = _rule(
    _LIBRARY,
    "Compiles a model to `lib<name>.a` and `<name>.h`, which need [no heap, no libc and no runtime](firmware.md). C and C++ rules can depend on it. It has iree_module's output groups, and the `image` group has `<name>.elf`, the program in which a benchmark runs it.",
)

iree_module_or_library = _rule(_EITHER)

_MAY_FAIL = {"_may_fail": attr.bool(default = True)}

# For a suite's known failures: the compiler's error goes in the report, for the benchmark to judge.
iree_failing_module = _rule(_EITHER | _MAY_FAIL)

# For `bench tune`. The limit is in seconds.
_CANDIDATE = _MAY_FAIL | {"cpu_limit": attr.int()}
iree_candidate_library = _rule(_LIBRARY | _CANDIDATE)
iree_candidate_module = _rule(_MODULE | _CANDIDATE)
