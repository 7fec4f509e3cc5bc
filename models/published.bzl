"""published_file"""

visibility("private")

def _published_file_impl(ctx):
    model = "//%s:%s" % (ctx.label.package, ctx.attr.model)
    if not ctx.attr.url:
        fail("%s has no published file. Leave out --//models:source=published to use the rebuilt one." % model)
    if not ctx.attr.file:
        fail("%s has no checksum for %s. To record it, run this in the rules' checkout:\n  ./bazelw run //tools:bench -- pin %s" % (model, ctx.attr.url, ctx.attr.model))
    return [DefaultInfo(files = depset(ctx.files.file))]

published_file = rule(
    implementation = _published_file_impl,
    doc = "A model's original file. `bench pin` finds the URLs by querying for these.",
    attrs = {
        "file": attr.label(allow_single_file = True, doc = "The download, once it is pinned."),
        "model": attr.string(),
        "url": attr.string(),
    },
)
