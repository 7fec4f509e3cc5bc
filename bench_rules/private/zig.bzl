"""Builds with the zig wheel: one pinned compiler for every architecture, and none from the machine."""

load(":transitions.bzl", "once_transition")

visibility(["//bench_rules/...", "//tests/firmware", "//tools/emulator"])

def _zig_name(llvm_name):
    return llvm_name.replace("-", "_").replace(".", "_")

def _zig_impl(ctx):
    output = ctx.actions.declare_file(ctx.label.name)
    args = ctx.actions.args()
    args.add_all(ctx.attr.arguments)
    args.add_all(ctx.files.srcs)
    if ctx.files.hdrs:
        owner = ctx.attr.hdrs[0].label
        args.add("/".join([".", owner.workspace_root, owner.package]), format = "-I%s")
    args.add(output, format = ctx.attr.output_format)
    ctx.actions.run(
        executable = ctx.executable._zig,
        arguments = [args],
        inputs = ctx.files.srcs + ctx.files.hdrs,
        outputs = [output],
        mnemonic = "IreeZig",
        progress_message = "Building %{label}",
    )
    return [DefaultInfo(files = depset([output]))]

_zig = rule(
    implementation = _zig_impl,
    cfg = once_transition,
    attrs = {
        "arguments": attr.string_list(),
        "hdrs": attr.label_list(allow_files = [".h"]),
        "output_format": attr.string(),
        "srcs": attr.label_list(allow_files = [".c"]),
        "_zig": attr.label(default = "//tools/emulator:zig", cfg = "exec", executable = True),
    },
)

def zig_cc(name, options, **kwargs):
    """Compiles and links C into a file called `name`."""

    # Without -fno-builtin, the compiler would turn our own memset and calloc into calls to themselves.
    common = "cc -std=gnu23 -O2 -s -fno-builtin -Wall -Wextra -Werror".split(" ")
    _zig(name = name, arguments = common + options, output_format = "-o%s", **kwargs)

def zig_compiler_rt(name, triple, cpu, cpu_features, is_compact = False, **kwargs):
    """Builds the routines that LLVM calls for what a CPU has no instruction for.

    Args:
      name: The object file's name. An archive would hold a temporary path.
      triple: LLVM's.
      cpu: LLVM's name for the CPU.
      cpu_features: LLVM's features.
      is_compact: Whether to make them small, and not fast.
      **kwargs: The attributes common to all rules, and `srcs`: C whose routines replace Zig's.
    """
    architecture = triple.partition("-")[0]
    target = architecture + "-freestanding"
    if architecture.startswith(("arm", "thumb")):
        target = "%s-freestanding-eabi%s" % ("thumb" if architecture.startswith("thumb") else "arm", "hf" if triple.endswith("hf") else "")

    # Without vectors, these routines are small and need no VLEN.
    vectors = ("v", "zv") if architecture.startswith("riscv") else ("mve",)
    features = [each for each in cpu_features if not each[1:].startswith(vectors)]

    # Without a floating-point unit, which Zig's Cortex-Ms lack, it would ignore the hard-float ABI.
    features += ["+vfp2sp"] if target.endswith("hf") else []
    model = _zig_name(cpu) + "".join([each[0] + _zig_name(each[1:]) for each in features])
    options = "-fPIC -fstrip -fno-builtin -fno-compiler-rt -ffunction-sections -fdata-sections -ORelease" + ("Small" if is_compact else "Fast")
    _zig(
        name = name,
        arguments = ["build-obj", "{lib}/compiler_rt.zig", "-target", target, "-mcpu=" + model] + options.split(" "),
        output_format = "-femit-bin=%s",
        **kwargs
    )
