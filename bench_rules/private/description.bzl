"""Describes a module or a benchmark to the Python tools.

A description is a dict whose keys are the fields in tools/iree_bench/contracts/benchmark.py. It holds Files, which
become paths when it is written.
"""

load(":labels.bzl", "display")
load(":preset.bzl", "compiler_input")

visibility("private")

def label_of(target):
    """The target's label, in the form that means the same in any repository."""
    return str(target.label) if target else None

def describe_module(module):
    """Describes a compile.

    Args:
      module: An IreeModuleInfo.

    Returns:
      A Module.
    """
    imported, preset = module.imported, module.preset
    return {
        "architecture": module.platform.architecture,
        "attributes": module.attributes,
        "candidates_package": str(Label("@iree_bench_candidates//:all")).removesuffix(":all"),
        "compiler": module.iree.compiler,
        "flags": module.flags,
        "import_flags": imported.flags,
        "is_library": bool(module.library) or None,
        "kernels": module.kernels,
        "label": str(module.vmfb.owner),
        "layers": module.layers,
        "linker": module.linker[0] if module.linker else None,
        "metadata": imported.metadata,
        "mlir": imported.mlir,
        "model": str(imported.model.importer.label),
        "preset": preset.name,
        "preset_flags": preset.flags,
        "preset_mlir": preset.mlir,
        "preset_report": preset.report,
        "repairs": imported.repairs,
        "report": module.report,
        "rewrites": imported.rewrites,
        "target": display(module.vmfb.owner),
        "vmfb": module.vmfb,
    }

def compile_inputs(module):
    """What repeating a compile by hand needs. The compile itself isn't run, since it may be what fails."""
    report = module.preset.report
    return [compiler_input(module), module.imported.metadata] + ([report] if report else []) + module.linker + module.iree.compiler_files.to_list()

def _path(value, for_runfiles):
    if type(value) != "File":
        return value
    return value.short_path if for_runfiles else value.path

def _with_paths(fields, for_runfiles):
    return {
        name: [_path(each, for_runfiles) for each in value] if type(value) == "list" else _path(value, for_runfiles)
        for name, value in fields.items()
        if value != None
    }

def write_description(ctx, suffix, description, for_runfiles = False):
    """Writes `<name><suffix>`.

    Args:
      ctx: The rule's context.
      suffix: The end of the file's name.
      description: A Module, a Run, a Benchmark or a Subject.
      for_runfiles: Whether its paths are for a test, and not from the execution root.

    Returns:
      The File.
    """
    content = _with_paths(description, for_runfiles)

    # Starlark has no recursion, so these are the parts that hold Files, outermost first.
    for keys in [["module"], ["source"], ["emulation"], ["emulator"], ["run"], ["run", "emulator"]]:
        parent = content.get(keys[0], {}) if len(keys) > 1 else content
        if keys[-1] in parent:
            parent[keys[-1]] = _with_paths(parent[keys[-1]], for_runfiles)
    file = ctx.actions.declare_file(ctx.label.name + suffix)
    ctx.actions.write(file, json.encode(content))
    return file

def files_in(fields):
    """The Files among a description's own fields."""
    values = [each for value in fields.values() for each in (value if type(value) == "list" else [value])]
    return [value for value in values if type(value) == "File"]
