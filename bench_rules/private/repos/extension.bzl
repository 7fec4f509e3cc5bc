"""The `iree` module extension."""

load(":compilers.bzl", "RELEASE")
load(":sources.bzl", "SOURCES")
load(":tools.bzl", "tool_repositories")

visibility("//bench_rules/...")

_REPOSITORIES = SOURCES | {"release": RELEASE}

def _root_choice(module_ctx, tag, attr):
    """As with toolchains, only the root module chooses."""
    tags = [each for module in module_ctx.modules if module.is_root for each in getattr(module.tags, tag)]
    if len(tags) > 1:
        fail("MODULE.bazel has several iree.%s tags. Keep one." % tag)
    return getattr(tags[0], attr) if tags else None

def _iree_impl(module_ctx):
    for module in module_ctx.modules:
        for kind, source in _REPOSITORIES.items():
            for tag in getattr(module.tags, kind):
                source.rule(name = tag.name, **{key: getattr(tag, key) for key in source.attrs})
    tool_repositories(_root_choice(module_ctx, "python", "interpreter"), _root_choice(module_ctx, "qemu", "binary"))
    return module_ctx.extension_metadata(reproducible = True)

_python = tag_class(
    doc = "Runs the tools on a Python of your own, in place of the pinned one.",
    attrs = {"interpreter": attr.label(mandatory = True, doc = "A Python 3.11 to 3.13 executable that has pip.")},
)

_qemu = tag_class(
    doc = "Emulates with a QEMU of your own.",
    attrs = {"binary": attr.label(mandatory = True, doc = "One of qemu-user's programs. The others are looked for beside it.")},
)

_NAME = {"name": attr.string(mandatory = True, doc = "The repository's name. `@name` is then its file or toolchain.")}

iree = module_extension(
    implementation = _iree_impl,
    doc = "Declares remote model files and releases of IREE, one lazy repository each, and chooses the tools' Python and QEMU.",
    tag_classes = {"python": _python, "qemu": _qemu} | {
        kind: tag_class(attrs = _NAME | source.attrs, doc = source.doc)
        for kind, source in _REPOSITORIES.items()
    },
)
