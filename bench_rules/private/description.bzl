"""Describes a module to the Python tools, as tools/iree_bench/contracts/benchmark.py reads it."""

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
        "assembly": module.cuda.assembly if module.cuda else None,
        "attributes": module.attributes,
        "candidates_package": str(Label("@iree_bench_candidates//:all")).removesuffix(":all"),
        "compiler": module.iree.compiler,
        "flags": module.flags,
        "import_flags": imported.flags,
        "is_library": bool(module.library),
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
