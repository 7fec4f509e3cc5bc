"""rebuilt_model"""

# buildifier: disable=bzl-visibility
load("//bench_rules/private:resources.bzl", "resources")

visibility("//models/...")

def _rebuilt_model_impl(ctx):
    output = ctx.actions.declare_file(ctx.label.name + ctx.attr.suffix)
    args = ctx.actions.args()
    args.add(ctx.attr.recipe, format = "--recipe=%s")
    args.add_all(ctx.files.weights, format_each = "--weights=%s")
    args.add(output, format = "--output=%s")
    ctx.actions.run(
        executable = ctx.executable._rebuild,
        arguments = [args],
        inputs = ctx.files.weights,
        outputs = [output],
        mnemonic = "RebuildModel",
        progress_message = "Rebuilding %{label}",
        resource_set = resources(ctx.attr.memory_gib),
    )
    return [DefaultInfo(files = depset([output]))]

rebuilt_model = rule(
    implementation = _rebuilt_model_impl,
    doc = "Writes one of these architectures in the format that it was published in.",
    attrs = {
        "memory_gib": attr.int(doc = "As in iree_model."),
        "recipe": attr.string(doc = "main.py's Recipe, as JSON."),
        "suffix": attr.string(doc = "The file's."),
        "weights": attr.label(allow_single_file = True, doc = "Trained ones. Without it, they are seeded."),
        "_rebuild": attr.label(default = ":rebuild", cfg = "exec", executable = True),
    },
)
