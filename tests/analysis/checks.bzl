"""Analysis tests of the rules."""

load("@bazel_skylib//lib:unittest.bzl", "analysistest", "asserts")
load("//bench_rules:defs.bzl", "iree_benchmark", "iree_cc_library", "iree_module")
load("//bench_rules:providers.bzl", "IreeImportInfo", "IreeModuleInfo")

visibility("private")

_MODEL = "//tests/modules:abs"

def _request(env, action):
    (write,) = [each for each in analysistest.target_actions(env) if each.outputs.to_list()[0].path == action.argv[1]]
    return json.decode(write.content)

def _module_test_impl(ctx):
    env = analysistest.begin(ctx)
    module = analysistest.target_under_test(env)[IreeModuleInfo]
    compiles = [action for action in analysistest.target_actions(env) if action.mnemonic == "IreeCompile"]
    asserts.equals(env, ctx.attr.platform, module.platform.name)
    asserts.equals(env, ctx.attr.variant, module.variant)
    asserts.equals(env, 1, len(compiles))
    flags = _request(env, compiles[0])["flags"]
    asserts.true(env, ctx.attr.flag in flags, str(flags))
    return analysistest.end(env)

_module_test = analysistest.make(_module_test_impl, attrs = {
    "flag": attr.string(),
    "platform": attr.string(),
    "variant": attr.string(),
})

def compiles(name, with_flag, for_platform, as_variant = "default", src = _MODEL, **kwargs):
    """Declares an iree_module, and a test of its one compile."""
    iree_module(name = name, src = src, tags = ["manual"], **kwargs)
    _module_test(name = name + "_test", flag = with_flag, platform = for_platform, target_under_test = name, variant = as_variant)

def _folder_test_impl(ctx):
    env = analysistest.begin(ctx)
    action = [each for each in analysistest.target_actions(env) if each.mnemonic == "IreeImport"][0]
    asserts.true(env, action.argv[0].endswith("/savedmodel"), action.argv[0])
    asserts.equals(env, "tests/analysis/saved/saved_model.pb", _request(env, action)["source"]["src"])
    asserts.true(env, "variables.index" in [file.basename for file in action.inputs.to_list()])
    return analysistest.end(env)

# A source folder chooses its importer, and each of its files is an input.
folder_test = analysistest.make(_folder_test_impl)

def _rewrites_test_impl(ctx):
    env = analysistest.begin(ctx)
    imported = analysistest.target_under_test(env)[IreeImportInfo]
    asserts.equals(env, ctx.attr.rewrites, imported.rewrites)
    action = [each for each in analysistest.target_actions(env) if imported.mlir in each.outputs.to_list()][0]
    asserts.equals(env, ctx.attr.rewrites, _request(env, action)["names"])
    return analysistest.end(env)

# The import is the rewritten one, and the provider says so.
rewrites_test = analysistest.make(_rewrites_test_impl, attrs = {"rewrites": attr.string_list()})

def _failure_test_impl(ctx):
    env = analysistest.begin(ctx)
    asserts.expect_failure(env, ctx.attr.message)
    return analysistest.end(env)

_failure_test = analysistest.make(_failure_test_impl, expect_failure = True, attrs = {"message": attr.string()})

def refused_module(name, message, src = _MODEL, **kwargs):
    """Declares an iree_module, and a test that its analysis fails with `message`."""
    iree_module(name = name, src = src, tags = ["manual"], **kwargs)
    _failure_test(name = name + "_test", message = message, target_under_test = name)

def refused_library(name, message, src = _MODEL, **kwargs):
    """The same for an iree_cc_library."""
    iree_cc_library(name = name, src = src, tags = ["manual"], **kwargs)
    _failure_test(name = name + "_test", message = message, target_under_test = name)

def refused_benchmark(name, message, module = "//tests/modules:abs_x86_64", **kwargs):
    """Declares an iree_benchmark, and a test that its analysis fails with `message`."""
    iree_benchmark(name = name, module = module, tags = ["manual"], **kwargs)
    _failure_test(name = name + "_test", message = message, target_under_test = name + ".plan")
