"""iree_module's `preset`."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load(":compile_flags.bzl", "parse_flags")
load(":labels.bzl", "refuse")
load(":requests.bzl", "send_request")
load(":resources.bzl", "resources")
load(":tables.bzl", "NO_PRESET", "PRESETS")

visibility("private")

PRESET_ATTRS = {
    "preset": attr.string(doc = "A [preset](tuning.md#use-a-preset): `%s`. By default the model is compiled as stock IREE would." % "` or `".join(PRESETS)),
    "_preset_override": attr.label(default = "//compilers:preset"),
    "_preset_tool": attr.label(default = "//tools/iree_bench/stages:preset", cfg = "exec", executable = True),
}

def _preset(name = None, flags = [], mlir = None, named_mlir = None, report = None):
    return struct(flags = flags, mlir = mlir, name = name, named_mlir = named_mlir, report = report)

def _write_kernels(ctx, name, imported, platform, flags, *, mlir, suffix, mnemonic, is_serial = False):
    """Returns the MLIR and the report."""
    outputs = [ctx.actions.declare_file(ctx.label.name + suffix + extension) for extension in [".mlirbc", ".json"]]

    # No other flag has a say in it, so changing one doesn't repeat it.
    input_flags = [each for each in parse_flags(flags) if each[0].startswith(("iree-input-", "iree-torch-"))]
    send_request(
        ctx,
        ctx.executable._preset_tool,
        "Preset",
        {
            "architecture": platform.architecture,
            "cpu_target": platform.cpu_target,
            "flags": ["--" + flag + ("=" + value if value else "") for flag, value in input_flags],
            "is_serial": is_serial,
            "metadata": imported.metadata,
            "mlir": mlir,
            "name": name,
            "output": outputs[0],
            "report": outputs[1],
        },
        outputs = outputs,
        mnemonic = mnemonic,
        progress_message = "Applying the preset %s to %%{label}" % name,
        resource_set = resources(imported.model.importer.memory_gib),
    )
    return outputs

def apply_preset(ctx, imported, platform, flags, is_library):
    """Writes `<name>.preset.mlirbc`, if there is a preset and the platform is a CPU.

    Args:
      ctx: The context of a rule that has PRESET_ATTRS.
      imported: An IreeImportInfo.
      platform: An IreePlatformInfo.
      flags: The module's other flags, which overrule the preset's.
      is_library: A library runs on one core, and is compiled from the import that has the layers' names.

    Returns:
      IreeModuleInfo.preset.
    """
    if ctx.attr.preset and ctx.attr.preset not in PRESETS:
        refuse(ctx.label, "preset = %r is unknown. Use one of %s, or leave it out." % (ctx.attr.preset, PRESETS.keys()))
    name = ctx.attr._preset_override[BuildSettingInfo].value or ctx.attr.preset
    if name in ["", NO_PRESET]:
        return _preset()
    given = dict(parse_flags(flags))
    own_flags = [flag for flag in PRESETS[name]["flags"] if parse_flags([flag])[0][0] not in given]
    if not platform.cpu_target:
        return _preset(name, own_flags)
    if is_library:
        mlir, report = _write_kernels(ctx, name, imported, platform, flags, mlir = imported.named_mlir, suffix = ".preset", mnemonic = "IreePreset", is_serial = True)
        return _preset(name, own_flags, mlir, mlir, report)
    mlir, report = _write_kernels(ctx, name, imported, platform, flags, mlir = imported.mlir, suffix = ".preset", mnemonic = "IreePreset")
    named, _ = _write_kernels(ctx, name, imported, platform, flags, mlir = imported.named_mlir, suffix = ".named_preset", mnemonic = "IreeLayers")
    return _preset(name, own_flags, mlir, named, report)

def compiler_input(module):
    return module.preset.mlir or module.imported.mlir

def named_compiler_input(module):
    return module.preset.named_mlir or module.imported.named_mlir
