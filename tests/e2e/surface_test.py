from tests.support.workspace import RULES
from tests.surface import surface


def test_no_released_target_or_build_flag_has_gone(workspace):
    workspace.package("surface", 'filegroup(name = "viewer")')
    query = surface.query(RULES, "//surface:viewer")
    today = set(surface.of_targets(workspace.bazel("query", query, "--output=label_kind").stdout))
    assert surface.released("target", "flag") - today == set()
