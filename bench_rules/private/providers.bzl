"""What each stage hands to the next."""

visibility(["//bench_rules/...", "//tests/..."])

IreeModelInfo = provider(
    doc = "A model's source, and the outputs that it should give.",
    fields = {
        "dataset": "Opaque: the labelled samples and the framework's answers, or None.",
        "importer": "Opaque: how iree_import converts the source.",
        "labels": "dict of str to str: shown in results.",
        "micro_arena": "Opaque: what tells the size of TensorFlow Lite Micro's arena, or None.",
        "name": "str: the model's name in results.",
        "peer": "Opaque: what runs it in its own framework, or None.",
        "reference": "File: a directory of inputs and expected outputs, built only for a run.",
        "src": "File: the original file.",
    },
)

IreeImportInfo = provider(
    doc = "A model converted to MLIR, the same for every platform.",
    fields = {
        "flags": "list of str: the importer's flags.",
        "metadata": "File: JSON with the entry function, the signature and the source's digest.",
        "mlir": "File: MLIR bytecode.",
        "model": "IreeModelInfo: the source.",
        "named_mlir": "File: `mlir` with the layers' names as its locations. Only a profile builds it, since the names would enlarge a module.",
        "parameters": "list of File: the archives that hold the weights outside the module.",
        "repairs": "bool: whether the importer and the compile are allowed to work around IREE's faults.",
        "rewrites": "list of str: the rewrites that were applied after the import.",
    },
)

IreePlatformInfo = provider(
    doc = "What code is compiled for.",
    fields = {
        "architecture": "str: the triple's first part, or `arm` for any 32-bit Arm, or the backend's name where there is no triple.",
        "builtins": "Opaque: the routines that a library for it may need.",
        "cpu_target": "Opaque: what lists the CPU features that its code may use.",
        "device": "Opaque: where its modules run by default.",
        "drivers": "list of str: the runtime drivers that can run its modules. The first is the default.",
        "emulation": "Opaque: what the emulator's CPU is derived from.",
        "flags": "list of str: what selects it in iree-compile.",
        "is_microcontroller": "bool: whether a suite makes libraries for it, and not modules.",
        "libcalls": "File: an object file of routines to link into its kernels, or None.",
        "name": "str: the platform's name in results.",
    },
)

IreeModuleInfo = provider(
    doc = "A model compiled for one platform, as a module or as a library.",
    fields = {
        "attributes": "Opaque: iree_module's attributes, for `bench tune`.",
        "batch_caller": "Opaque: what runs it on its model's data set, or None.",
        "cuda": "Opaque: what is made from its PTX, or None for any other backend.",
        "device": "Opaque: where it runs by default.",
        "flags": "list of str: iree-compile's flags, the platform's included.",
        "imported": "IreeImportInfo: what was compiled.",
        "iree": "Opaque: the compiler, and the runtime that matches it.",
        "kernels": "Opaque: a folder with each kernel's MLIR and assembly.",
        "layers": "Opaque: the source model's layers that each kernel computes, for a profile.",
        "library": "struct: an iree_cc_library's `archive` and `header`, which are Files, or None for a module.",
        "linker": "Opaque: the files that add the platform's libcalls.",
        "own_flags": "Opaque: those of `flags` that the user gave.",
        "platform": "IreePlatformInfo: what it was compiled for.",
        "preset": "Opaque: the preset, if there is one, and what it made of the import.",
        "report": "File: JSON with the compile's statistics. It holds a time, so no two builds give the same one.",
        "variant": "str: the name, in results, of its choice of flags and compiler.",
        "vmfb": "File: the deployable module. For a library, the program in which a benchmark runs it.",
    },
)

IreeDeviceInfo = provider(
    doc = "Where a module runs.",
    fields = {
        "architectures": "list of str: the platforms' architectures that it runs.",
        "emulator": "struct: iree_device's attributes and tools, or None for hardware.",
        "hardware": "struct: how to reach it and set it up, or None for the emulator.",
        "name": "str: the device's name in results.",
        "runtime_version": "str: of the device's own runtime, or None if it uses the toolchain's.",
        "skip_reason": "str: why it can't be used in this invocation, or None.",
    },
)

IreeToolchainInfo = provider(
    doc = "An IREE compiler and the runtime that matches it.",
    fields = {
        "benchmark_module": "File: iree-benchmark-module.",
        "compiler": "File: iree-compile.",
        "compiler_files": "depset of File: all that compiling needs.",
        "linker": "File: iree-lld, or None if the compiler has none beside it.",
        "run_module": "File: iree-run-module.",
        "runtime_version": "str: shown in results.",
        "tracy_benchmark_module": "File: an iree-benchmark-module that is built with Tracy, or None.",
        "tracy_capture": "File: iree-tracy-capture.",
    },
)
