"""Nothing that a release made public has gone. The test of its build flags is in //tests/e2e."""

from pathlib import Path

from tests.surface import surface


def test_rules_attributes_and_providers():
    today = set(surface.of_starlark(Path("docs").glob("*.textproto")))
    gone = surface.released("symbol", "attribute", "optional", "field") - today
    # Bazel gave every repository rule that attribute, until version 9.
    assert {line for line in gone if not line.endswith(".repo_mapping")} == set()


def test_commands_and_their_options():
    today = set(surface.of_commands(Path("tools/iree_bench/cli/cli").absolute()))
    assert surface.released("command", "argument", "choice") - today == set()


def test_configurations():
    today = surface.of_bazelrc(
        Path(".bazelrc").read_text() + Path("tools/cache/bazelrc").read_text()
    )
    assert surface.released("config") - today == set()
