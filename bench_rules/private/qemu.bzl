"""The QEMU that @iree_bench_qemu chose."""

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

def _qemu_impl(ctx):
    files = ctx.files.programs + ctx.files.libraries
    return [
        DefaultInfo(files = depset(files), runfiles = ctx.runfiles(files)),
        QemuInfo(
            libraries = ctx.files.libraries,
            origin = ctx.attr.origin,
            programs = {file.basename.removeprefix("qemu-"): file for file in ctx.files.programs},
        ),
    ]

qemu = rule(
    implementation = _qemu_impl,
    attrs = {
        "libraries": attr.label_list(allow_files = True),
        "origin": attr.string(),
        "programs": attr.label_list(allow_files = True),
    },
)
