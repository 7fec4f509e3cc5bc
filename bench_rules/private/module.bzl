"""iree_module"""

load("@bazel_skylib//lib:shell.bzl", "shell")
load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load(":compile_flags.bzl", "REPEAT_COUNT", "check_compile_flags", "parse_flags")
load(":description.bzl", "compile_inputs", "describe_module", "label_of", "write_description")
load(":labels.bzl", "display", "refuse", "script_name")
load(":overrides.bzl", "COMPILER_ATTRS", "default_iree")
load(":preset.bzl", "PRESET_ATTRS", "apply_preset", "compiler_input", "named_compiler_input")
load(":providers.bzl", "IreeImportInfo", "IreeModuleInfo", "IreePlatformInfo", "IreeToolchainInfo")
load(":resources.bzl", "resources")
load(":rewrites.bzl", "has_repairs", "rewrites_of")
load(":toolchain.bzl", "TOOLCHAIN_TYPE")
load(":transitions.bzl", "module_transition")

visibility(["//bench_rules/...", "//benchmarks"])

# IREE's linker, which adds the libcalls only if it can't do without. That leaves other modules as
# plain IREE makes them, and the host code with which the compiler evaluates constants.
_LINKER = """\
#!/bin/sh
root=${{0%{script}}}
"${{root}}{lld}" "$@" 2>/dev/null || exec "${{root}}{lld}" "$@" "${{root}}{libcalls}"
"""

_LINKER_FLAG = "--flag=--iree-llvmcpu-embedded-linker-path=%s"

def _linker_with_libcalls(ctx, iree, libcalls):
    """Returns the script, then what it reads."""
    if not libcalls or not iree.linker:
        return []
    script = ctx.actions.declare_file(script_name(ctx.label, ".linker.sh"))
    text = _LINKER.format(libcalls = libcalls.path, lld = iree.linker.path, script = shell.quote(script.path))
    ctx.actions.write(script, text, is_executable = True)
    return [script, libcalls]

def _run_compiler(ctx, module, mlir, own_args, inputs = [], tool = None, **kwargs):
    args = ctx.actions.args()
    args.add(display(ctx.label), format = "--target=%s")
    args.add(module.iree.compiler, format = "--compiler=%s")
    args.add(mlir, format = "--mlir=%s")
    args.add(module.imported.metadata, format = "--metadata=%s")
    ctx.actions.run(
        executable = tool or ctx.executable._compile,
        arguments = [args, own_args, ctx.actions.args().add_all(module.flags, format_each = "--flag=%s")],
        inputs = [mlir, module.imported.metadata] + inputs,
        tools = [module.iree.compiler_files],
        resource_set = resources(module.imported.model.importer.memory_gib),
        toolchain = TOOLCHAIN_TYPE,
        **kwargs
    )

def _compile(ctx, module):
    args = ctx.actions.args()
    args.add(module.vmfb, format = "--vmfb=%s")
    args.add(module.report, format = "--report=%s")
    args.add_all(module.linker[:1], format_each = _LINKER_FLAG)
    if getattr(ctx.attr, "_may_fail", False):
        args.add("--may_fail")
    if getattr(ctx.attr, "cpu_limit", 0):
        args.add(ctx.attr.cpu_limit, format = "--cpu_limit=%s")
    _run_compiler(
        ctx,
        module,
        compiler_input(module),
        args,
        inputs = module.linker,
        outputs = [module.vmfb, module.report],
        mnemonic = "IreeCompile",
        progress_message = "Compiling %%{label} for %s" % module.platform.name,
    )

def _find_layers(ctx, module):
    """Only a profile, or a comparison that found a change, needs this."""
    _run_compiler(
        ctx,
        module,
        named_compiler_input(module),
        ctx.actions.args().add(module.layers, format = "--layers=%s"),
        outputs = [module.layers],
        mnemonic = "IreeLayers",
        progress_message = "Finding the layers of each kernel of %{label}",
    )

def _dump_kernels(ctx, module):
    """A compile of its own, since dumping changes the module's debug information."""
    args = ctx.actions.args()
    args.add_all([module.kernels], format_each = "--folder=%s", expand_directories = False)
    args.add_all(module.linker[:1], format_each = _LINKER_FLAG)
    _run_compiler(
        ctx,
        module,
        compiler_input(module),
        args,
        inputs = module.linker,
        tool = ctx.executable._kernels,
        outputs = [module.kernels],
        mnemonic = "IreeKernels",
        progress_message = "Dumping the kernels of %{label}",
    )

def _own_flags(ctx):
    repeats = ctx.attr.dispatch_repeats
    if repeats < 1:
        refuse(ctx.label, "dispatch_repeats = %d. Give a whole number from 1, or leave it out." % repeats)
    if repeats > 1 and REPEAT_COUNT in dict(parse_flags(ctx.attr.flags)):
        refuse(ctx.label, "dispatch_repeats sets --%s. Remove that from flags." % REPEAT_COUNT)
    return ctx.attr.flags + (["--%s=%d" % (REPEAT_COUNT, repeats)] if repeats > 1 else [])

def _iree_module_impl(ctx):
    platform = ctx.attr._platform[IreePlatformInfo]
    if ctx.attr._for_run[BuildSettingInfo].value:
        return [platform.device]
    own_flags = _own_flags(ctx)
    flags = own_flags + ctx.attr._more_flags[BuildSettingInfo].value
    check_compile_flags(ctx.label, flags)
    imported = ctx.attr.src[IreeImportInfo]
    iree = ctx.attr.compiler[IreeToolchainInfo] if ctx.attr.compiler else default_iree(ctx)
    customised = own_flags or ctx.attr.compiler or imported.flags or rewrites_of(imported) or not has_repairs(imported)
    preset = apply_preset(ctx, imported, platform, platform.flags + flags)
    module = IreeModuleInfo(
        attributes = {
            "compiler": label_of(ctx.attr.compiler),
            "dispatch_repeats": ctx.attr.dispatch_repeats,
            "flags": ctx.attr.flags,
            "platform": label_of(ctx.attr.platform),
            "preset": ctx.attr.preset or None,
            "src": label_of(ctx.attr.src),
        },
        flags = platform.flags + (preset.flags if preset else []) + flags,
        imported = imported,
        iree = iree,
        kernels = ctx.actions.declare_directory(ctx.label.name + ".kernels"),
        layers = ctx.actions.declare_file(ctx.label.name + ".layers.json"),
        linker = _linker_with_libcalls(ctx, iree, platform.libcalls),
        platform = platform,
        preset = preset,
        report = ctx.actions.declare_file(ctx.label.name + ".compile.json"),
        variant = ctx.attr.variant or (ctx.label.name if customised else ctx.attr.preset or "default"),
        vmfb = ctx.actions.declare_file(ctx.label.name + ".vmfb"),
    )
    _compile(ctx, module)
    _find_layers(ctx, module)
    _dump_kernels(ctx, module)
    description = write_description(ctx, ".module.json", describe_module(module))
    return [
        DefaultInfo(files = depset([module.vmfb])),
        OutputGroupInfo(
            iree_description = [description],
            iree_explain = [description] + compile_inputs(module),
            compile_report = [module.report],
            kernels = [module.kernels],
        ),
        module,
    ]

def _module_rule(extra_attrs):
    return rule(
        implementation = _iree_module_impl,
        doc = "Compiles a model to `<name>.vmfb` for one platform. The `compile_report` output group has its statistics, and the [`kernels`](causes.md#read-every-kernel) group each kernel's MLIR and assembly.",
        cfg = module_transition,
        attrs = extra_attrs | COMPILER_ATTRS | PRESET_ATTRS | {
            "compiler": attr.label(providers = [IreeToolchainInfo], doc = "An iree_toolchain. Defaults to [`//compilers:use`](compilers.md), or else to the registered one."),
            "dispatch_repeats": attr.int(
                default = 1,
                doc = "Runs each kernel this many times in a row, and divides its benchmarks' times by as much. That hides a GPU's cost of starting work.",
            ),
            "flags": attr.string_list(doc = "Flags for iree-compile, which follow the platform's flags. `target-cpu=host` is refused, since it can't be cached."),
            "platform": attr.label(
                providers = [platform_common.PlatformInfo],
                doc = "An iree_platform. Defaults to `--platforms`, or else to the stock one for this machine.",
            ),
            "src": attr.label(mandatory = True, providers = [IreeImportInfo], doc = "An iree_model or an iree_import."),
            "variant": attr.string(doc = "The name that results give this choice of flags, rewrites, repairs and compiler. Defaults to the target's name if it has any of those, and otherwise to the preset's name or to `default`."),
            "_compile": attr.label(default = "//tools/iree_bench/compile", cfg = "exec", executable = True),
            "_kernels": attr.label(default = "//tools/iree_bench/kernels", cfg = "exec", executable = True),
            "_more_flags": attr.label(default = "//compilers:flag"),
            "_platform": attr.label(default = ":target_platform"),
            "_for_run": attr.label(default = ":for_run"),
        },
        toolchains = [TOOLCHAIN_TYPE],
    )

iree_module = _module_rule({})

_MAY_FAIL = {"_may_fail": attr.bool(default = True)}

# For a suite's known failures: the compiler's error goes in the report, for the benchmark to judge.
iree_failing_module = _module_rule(_MAY_FAIL)

# For `bench tune`. The limit is in seconds.
iree_candidate_module = _module_rule(_MAY_FAIL | {"cpu_limit": attr.int()})
