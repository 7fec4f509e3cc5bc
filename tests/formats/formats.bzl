"""verified_test"""

load("//bench_rules:defs.bzl", "iree_benchmark", "iree_model", "iree_module")
load("//tests/support:pytest.bzl", "pytest_test")

visibility("private")

def verified_test(name, models, **kwargs):
    """Tests that each model is verified. It is emulated, since that leaves the verdict in a file.

    Args:
      name: The test's name.
      models: Name to iree_model's attributes.
      **kwargs: For pytest_test.
    """
    for model, attrs in models.items():
        iree_model(name = model, tags = ["manual"], **attrs)
        iree_module(name = model + "_module", src = model, platform = "//platforms:arm64", tags = ["manual"])
        iree_benchmark(name = model + "_benchmark", module = model + "_module", tags = ["manual"])
    pytest_test(name = name, srcs = ["verified_test.py"], data = [model + "_benchmark.run" for model in models], **kwargs)
