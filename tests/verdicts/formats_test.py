import json
import os

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from iree_bench.cli.compare import exit_code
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
    assert lines[8] == "missing: gone/x86_64"
    assert lines[10].startswith("These are two separate runs.")
    assert lines[12:] == ["1 regressed, 1 missing", ""]


def test_an_inconclusive_verdict_fails_on_request(tmp_path):
    noisy = result(module="b", metrics={"latency": times(noise=0.3)})
    sides = saved(tmp_path / "base.json", result()), saved(tmp_path / "new.json", noisy)
    assert "1 inconclusive" in bench("compare", *sides).stdout
    bench("compare", *sides, "--fail_on=inconclusive", status=1)


SIDES = {
    "passing": lambda name: result(name),
    "failing": lambda name: without_numbers("failed", name),
    "skipped": lambda name: without_numbers("skipped", name),
    "uncounted": lambda name: result(name, metrics={"module_size": 1}, emulated_cpu="rv64"),
    "unanalysed": lambda name: without_numbers("failed", name, id=f"//:{name}"),
    "absent": lambda _: None,
}
MIXES = st.lists(st.tuples(*[st.sampled_from(list(SIDES))] * 2), min_size=1, max_size=4)


@given(MIXES)
def test_exit_code_0_hides_no_failure(mix):
    base, new = (
        by_id(filter(None, [SIDES[kinds[side]](f"m{n}") for n, kinds in enumerate(mix)]))
        for side in (0, 1)
    )
    assume(base and new)
    comparison = compare(base, new, Thresholds())
    listed = {each.target for each in comparison.benchmarks}
    assert listed >= {each.target for each in new.values()}
    if exit_code(comparison, new, fail_on=()) == 0:
        assert {"passing"} <= {after for _, after in mix} <= {"passing", "skipped", "absent"}
        assert all(after == "passing" for before, after in mix if before == "passing")
    else:
        assert any(kinds != ("passing", "passing") for kinds in mix)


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
    assert shown == "\n".join(map(wording.printable, f"This failure is new.\na{name}z".split("\n")))
