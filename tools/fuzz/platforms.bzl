"""Describes the platforms to the fuzzer as the rules see them."""

load("//bench_rules:providers.bzl", "IreeModuleInfo")

visibility("private")

_ROOT = "execution_root/"

def _platforms_file_impl(ctx):
    rows, files, links = [], [], {}
    for target in ctx.attr.modules:
        module = target[IreeModuleInfo]
        platform = module.platform
        parts = {"builtins": platform.builtins, "cpu_target": platform.cpu_target, "sample": platform.emulation.sample}
        files += [file for file in parts.values() if file]

        # The linker's script finds its tools by their paths in Bazel's execution root.
        links |= {_ROOT + file.path: file for file in module.linker + [module.iree.linker]}
        rows.append({name: file and file.short_path for name, file in parts.items()} | {
            "architecture": platform.architecture,
            "cpu": platform.emulation.cpu or "",
            "flags": platform.flags,
            "is_microcontroller": platform.is_microcontroller,
            "linker": _ROOT + module.linker[0].path if module.linker else None,
            "name": platform.name,
        })
    output = ctx.actions.declare_file(ctx.label.name + ".json")
    ctx.actions.write(output, json.encode(rows))
    return [DefaultInfo(files = depset([output]), runfiles = ctx.runfiles(files + [output], symlinks = links))]

platforms_file = rule(
    implementation = _platforms_file_impl,
    attrs = {"modules": attr.label_list(providers = [IreeModuleInfo], doc = "One for each platform. None is compiled.")},
)
