"""The `iree` module extension."""

load(":sources.bzl", "SOURCES")
load(":tools.bzl", "tool_repositories")

visibility("//bench_rules/...")

def _iree_impl(module_ctx):
    interpreter = None
    for module in module_ctx.modules:
        # As with toolchains, only the root module chooses.
        if module.is_root and module.tags.python:
            if len(module.tags.python) > 1:
                fail("MODULE.bazel has several iree.python tags. Keep one.")
            interpreter = module.tags.python[0].interpreter
        for kind, source in SOURCES.items():
            for tag in getattr(module.tags, kind):
                source.rule(name = tag.name, **{key: getattr(tag, key) for key in source.attrs})
    tool_repositories(interpreter)
    return module_ctx.extension_metadata(reproducible = True)

_python = tag_class(
    doc = "Runs the tools on a pinned Python, so that cache keys are the same on every machine.",
    attrs = {"interpreter": attr.label(mandatory = True, doc = "A Python 3.11 to 3.13 executable that has pip.")},
)

_NAME = {"name": attr.string(mandatory = True, doc = "The repository's name. `@name` is then the file.")}

iree = module_extension(
    implementation = _iree_impl,
    doc = "Declares remote model files, one lazy repository each, and chooses the tools' Python.",
    tag_classes = {"python": _python} | {
        kind: tag_class(attrs = _NAME | source.attrs)
        for kind, source in SOURCES.items()
    },
)
