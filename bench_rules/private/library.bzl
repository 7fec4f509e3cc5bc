"""The part of iree_cc_library that it doesn't share with iree_module."""

load("@bazel_skylib//lib:paths.bzl", "paths")
load("@iree_bench_host//:cc.bzl", "cc")
load(":compiler.bzl", "reporting", "run_compiler")
load(":labels.bzl", "refuse")
load(":preset.bzl", "named_compiler_input")

visibility("private")

LIBRARY_ATTRS = {
    "prefix": attr.string(doc = "What the header's names start with. Defaults to the target's name, with `_` for what C doesn't allow."),
    "_library": attr.label(default = "//tools/iree_bench/stages:library", cfg = "exec", executable = True),
}

_LETTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

def _identifier(name):
    plain = "".join([each if each in _LETTERS + "0123456789" else "_" for each in name.elems()])
    return plain if plain[0] in _LETTERS else "model_" + plain

def declare_library(ctx, platform):
    """Declares a library's files.

    Args:
      ctx: The context of a rule that has LIBRARY_ATTRS.
      platform: An IreePlatformInfo.

    Returns:
      IreeModuleInfo.library.
    """
    if not platform.builtins:
        refuse(ctx.label, "a library needs a CPU, and %s isn't one. Choose another platform, or use iree_module." % platform.name)
    folder, name = paths.dirname(ctx.label.name), paths.basename(ctx.label.name)
    prefix = _identifier(ctx.attr.prefix or name)
    if ctx.attr.prefix and ctx.attr.prefix != prefix:
        refuse(ctx.label, "prefix = %r isn't a name in C. Use %r, say." % (ctx.attr.prefix, prefix))
    return struct(
        archive = ctx.actions.declare_file(paths.join(folder, "lib%s.a" % name)),
        header = ctx.actions.declare_file(ctx.label.name + ".h"),
        layout = ctx.actions.declare_file(ctx.label.name + ".layout.json"),
        prefix = prefix,
    )

def _cc_info(ctx, library):
    # The code is position-independent wherever an operating system could need that.
    linked = cc.common.create_library_to_link(actions = ctx.actions, static_library = library.archive)
    return cc.info(
        compilation_context = cc.common.create_compilation_context(
            headers = depset([library.header]),
            # It is in another configuration's folder than the code that includes it.
            quote_includes = depset([paths.join(library.header.root.path, ctx.label.workspace_root), library.header.dirname]),
        ),
        linking_context = cc.common.create_linking_context(
            linker_inputs = depset([cc.common.create_linker_input(owner = ctx.label, libraries = depset([linked]))]),
        ),
    )

def build_library(ctx, module):
    """Compiles the import that has the layers' names, none of which ends up in the library.

    Args:
      ctx: The context of a rule that has LIBRARY_ATTRS.
      module: An IreeModuleInfo that has a library.

    Returns:
      The providers that only a library has.
    """
    library = module.library
    outputs = {"archive": library.archive, "header": library.header, "layers": module.layers, "layout": library.layout}
    given = {"builtins": module.platform.builtins, "imported": module.imported.named_mlir, "mlir": named_compiler_input(module), "prefix": library.prefix}
    run_compiler(
        ctx,
        module,
        ctx.executable._library,
        "Library",
        given | outputs | reporting(ctx, module),
        outputs = [module.vmfb, module.report] + outputs.values(),
        mnemonic = "IreeCompile",
        progress_message = "Compiling the library %%{label} for %s" % module.platform.name,
    )
    return [DefaultInfo(files = depset([library.archive, library.header])), _cc_info(ctx, library)]
