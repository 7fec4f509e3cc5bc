import json
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from iree_bench.compare import markdown, text, wording
from iree_bench.compare.judging import compare
from iree_bench.compare.thresholds import Thresholds
from iree_bench.results.merging import by_id
from tests.support.results import MARKUP, bench, result, saved, times, without_numbers

NAMES = st.text(st.sampled_from(sorted({*MARKUP, *"~_#$:\n\r\x1b"})), min_size=1, max_size=12)


def side(version, level, size):
    metrics = {"latency": times(level), "module_size": size, "dispatch_count": 3}
    return result(module=version, metrics=metrics, versions={"compiler": version})


@pytest.fixture
def files(tmp_path):
    base = saved(tmp_path / "base.json", side("old", 1e6, 2048), result("gone"))
    return base, saved(tmp_path / "new.json", side("new", 1.5e6, 1024))


def test_text(files):
    lines = [
        " ".join(line.split()) for line in bench("compare", *files, status=1).stdout.split("\n")
    ]
    assert lines[2:5] == ["compiler: old -> new", "", "regressed: kws/x86_64"]
    assert lines[5].startswith("latency 1.00 ms -> 1.50 ms +")
    assert lines[6] == "module_size 2.00 KiB -> 1.00 KiB -50.0% improved"
    assert lines[8:] == ["missing: gone/x86_64", "", "1 regressed, 1 missing", ""]


def test_json(files):
    found = json.loads(bench("compare", *files, "--format=json", status=1).stdout)["benchmarks"]
    assert [each["verdict"] for each in found] == ["regressed", "missing"]
    low, high = found[0]["metrics"]["latency"]["interval"]
    assert 0.45 < low < 0.5 < high < 0.55


def test_thresholds_can_be_in_a_file_beside_the_user(files, tmp_path):
    saved(files[0], side("old", 1e6, 2048))
    (tmp_path / "limits").write_text("# Noisy.\n--threshold=kws/*:latency=60%\n")
    standing = os.environ | {"BUILD_WORKING_DIRECTORY": str(tmp_path)}
    arguments = "base.json", "new.json", "--flagfile=limits", "--format=markdown"
    assert "Benchmarks: 1 improved" in bench("compare", *arguments, env=standing).stdout


@given(NAMES)
def test_names_stay_text(name):
    failed = without_numbers("failed", id=name, reason=f"a{name}z")
    comparison = compare(by_id([result(id=name)]), by_id([failed]), Thresholds())
    assert not {"\x1b", "\r"} & {*text.render(comparison)}

    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(markdown.render(comparison))
    cells = [tokens[n + 1].children for n, token in enumerate(tokens) if token.type == "td_open"]
    assert len(cells) == 8
    assert [(each.type, each.content.strip()) for each in cells[0]] == [
        ("code_inline", wording.printable(name).strip())
    ]
    ours = {"<br>": "\n", "<!-- -->": ""}
    shown = "".join(
        each.content if each.type == "text" else ours[each.content] for each in cells[7]
    )
    assert shown == "\n".join(map(wording.printable, f"a{name}z".split("\n")))
