"""The command-line flags that give every module another compiler, or more compile flags."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load(":labels.bzl", "display", "refuse")
load(":providers.bzl", "IreeToolchainInfo")
load(":toolchain.bzl", "TOOLCHAIN_TYPE")

visibility(["//bench_rules/...", "//compilers", "//platforms"])

COMPILER_ATTRS = {"_compiler": attr.label(default = "//compilers:use")}

def _repeatable_flag_impl(ctx):
    return [BuildSettingInfo(value = ctx.build_setting_value)]

# A plain list would be split at commas, which compile flags have.
repeatable_flag = rule(implementation = _repeatable_flag_impl, build_setting = config.string_list(flag = True, repeatable = True))

def default_iree(ctx):
    """Chooses for what names no compiler.

    Args:
      ctx: The context of a rule that has COMPILER_ATTRS and the toolchain type.

    Returns:
      An IreeToolchainInfo.
    """
    chosen = ctx.attr._compiler
    if chosen.label == Label(":no_override"):
        return ctx.toolchains[TOOLCHAIN_TYPE].iree
    if IreeToolchainInfo not in chosen:
        refuse(ctx.label, "//compilers:use is %s, which is no iree_toolchain. Name one." % display(chosen.label))
    return chosen[IreeToolchainInfo]
