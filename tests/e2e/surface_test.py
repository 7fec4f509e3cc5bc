from tests.support.workspace import RULES
from tests.surface import surface


def test_no_released_build_flag_has_gone(workspace):
    workspace.package("surface", 'filegroup(name = "viewer")')
    flags = (
        f'kind("_flag rule", {RULES}compilers:all + {RULES}platforms:all + {RULES}models:source)'
    )
    labels = workspace.bazel("query", f"visible(//surface:viewer, {flags})").stdout.split()
    today = {f"flag //{label.partition('//')[2]}" for label in labels}
    assert surface.released("flag") - today == set()
