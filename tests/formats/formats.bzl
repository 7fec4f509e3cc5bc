"""verified_test"""

load("//bench_rules:defs.bzl", "iree_benchmark", "iree_model", "iree_module")
load("//bench_rules/private/repos:compilers.bzl", "PINNED_VERSION", "RELEASES")
load("//tests/support:pytest.bzl", "pytest_test")

visibility("private")

def verified_test(name, models, preset = None, **kwargs):
    """Tests that each model is verified, with each stock compiler.

    The runs are emulated, since that leaves each verdict in a file.

    Args:
      name: The test's name.
      models: Name to iree_model's attributes.
      preset: For every module.
      **kwargs: For pytest_test.
    """
    runs = []
    for model, attrs in models.items():
        iree_model(name = model, tags = ["manual"], **attrs)
        for release in RELEASES.keys() + [PINNED_VERSION]:
            module = "%s-%s" % (model, release)
            iree_module(name = module, src = model, compiler = "//compilers:" + release, platform = "//platforms:arm64", preset = preset, tags = ["manual"])
            iree_benchmark(name = module + "_benchmark", module = module, tags = ["manual"])
            runs.append(module + "_benchmark.run")
    pytest_test(name = name, srcs = ["verified_test.py"], data = runs, **kwargs)
