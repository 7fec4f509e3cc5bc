"""The QEMU that @iree_bench_qemu chose."""

load(":tables.bzl", "ARCHITECTURES")
load(":transitions.bzl", "once_transition")

# That repository loads this.
visibility("public")

QemuInfo = provider(
    doc = "qemu-user.",
    fields = {
        "libraries": "list[File]: what the programs need beside them.",
        "origin": "str: where it came from, for results and `bench doctor`.",
        "programs": "dict[str, File]: by architecture. A QEMU of the user's may lack some.",
    },
)

def _unpack(ctx):
    """An action, so that a build that finds its counts in a cache needn't do it."""
    programs = [ctx.actions.declare_file("bin/qemu-" + name) for name in ARCHITECTURES]
    ctx.actions.run(
        executable = ctx.executable._unpack,
        arguments = [ctx.actions.args().add(ctx.file.archive).add_all(programs)],
        inputs = [ctx.file.archive],
        outputs = programs,
        mnemonic = "IreeInstall",
        progress_message = "Unpacking QEMU",
    )
    return programs

def _qemu_impl(ctx):
    programs = _unpack(ctx) if ctx.file.archive else ctx.files.programs
    files = programs + ctx.files.libraries
    return [
        DefaultInfo(files = depset(files), runfiles = ctx.runfiles(files)),
        QemuInfo(
            libraries = ctx.files.libraries,
            origin = ctx.attr.origin,
            programs = {file.basename.removeprefix("qemu-"): file for file in programs},
        ),
    ]

qemu = rule(
    implementation = _qemu_impl,
    cfg = once_transition,
    attrs = {
        "archive": attr.label(allow_single_file = True, doc = "The files of Debian's package, in place of `programs`."),
        "libraries": attr.label_list(allow_files = True),
        "origin": attr.string(),
        "programs": attr.label_list(allow_files = True),
        "_unpack": attr.label(default = "//tools/install:qemu", cfg = "exec", executable = True),
    },
)
