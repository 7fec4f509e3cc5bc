"""The kernels, layers and failures that a comparison names, and its links."""

import urllib.parse

from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from iree_bench.compare import dispatches, markdown, text
from iree_bench.compare.judging import compare
from iree_bench.compare.thresholds import Thresholds
from iree_bench.compare.verdicts import Moved
from iree_bench.results.merging import by_id
from iree_bench.results.schema import Kernel, Profile
from tests.support.results import MARKUP, bench, result, saved, times, without_numbers


def compared(base, new):
    return compare(by_id(base), by_id(new), Thresholds())


def test_a_changed_count_names_the_dispatches_that_moved():
    def emulated(module, **counts):
        total = {"kernel_instructions": sum(counts.values())}
        return [result(module=module, metrics=total, dispatch_instructions=counts)]

    base = emulated("a", m_dispatch_0_conv=50, m_dispatch_1_add=7, m_dispatch_2_pool=9)
    new = emulated("b", m_dispatch_0_pad=30, m_dispatch_1_conv=50, m_dispatch_2_pool=8)
    assert compared(base, new).benchmarks[0].metrics["kernel_instructions"].dispatches == [
        Moved("m_dispatch_0_pad", 0, 30),
        Moved("m_dispatch_1_add", 7, 0),
        Moved("m_dispatch_2_pool", 9, 8),
    ]


def test_a_changed_cuda_metric_names_its_kernels():
    def assembled(module, **registers):
        parts, total = {"gpu_registers": registers}, {"gpu_registers": max(registers.values())}
        return [result(module=module, metrics=total, kernel_metrics=parts)]

    comparison = compared(assembled("a", conv=40, add=9), assembled("b", conv=64, add=9))
    found = comparison.benchmarks[0].metrics["gpu_registers"]
    assert (found.verdict, found.dispatches) == ("regressed", [Moved("conv", 40, 64)])


def profiled(level, conv):
    kernels = [Kernel("m_dispatch_0_conv", ["stem", "head"], conv), Kernel("m_dispatch_1", [], 9)]
    return result(
        module=str(conv), metrics={"latency": times(level)}, profile=Profile("ns", kernels)
    )


def test_a_changed_time_names_the_layers_and_an_unchanged_one_doesnt():
    base = [profiled(1e6, 500_000)]
    printed = text.render(compared(base, [profiled(1.5e6, 1_000_000)]))
    assert "+500 us (+100.0%)  stem and 1 more (m_dispatch_0_conv)\n" in printed
    assert "m_dispatch" not in text.render(compared(base, [profiled(1e6, 510_000)]))


def test_compare_says_how_to_get_the_layers(tmp_path):
    slower = result(module="b", metrics={"latency": times(2e6)})
    files = saved(tmp_path / "a.json", result()), saved(tmp_path / "b.json", slower)
    assert "bench run --profile" in bench("compare", *files, status=1).stderr


def test_layers_match_kernels_that_their_names_cant():
    base = [Kernel("m_dispatch_0_add", ["a"], 1), Kernel("m_dispatch_1_add", ["b"], 2)]
    new = [Kernel("m_dispatch_1_add", ["a"], 1), Kernel("m_dispatch_2_add", ["b"], 4)]
    base.append(Kernel("m_dispatch_2_matmul", ["dense"], 50))
    new.append(Kernel("m_dispatch_0_mmt4d", ["dense"], 20))
    assert dispatches.moved(base, new) == [
        Moved("m_dispatch_0_mmt4d", 50, 20, ["dense"], "m_dispatch_2_matmul"),
        Moved("m_dispatch_2_add", 2, 4, ["b"]),
    ]


KERNELS = st.lists(
    st.builds(
        Kernel,
        st.builds("m_dispatch_{}_{}".format, st.integers(0, 2), st.sampled_from("abc")),
        st.lists(st.sampled_from("xyz"), max_size=2),
        st.integers(1, 99),
    ),
    unique_by=lambda kernel: kernel.name,
)


@given(KERNELS, KERNELS)
def test_each_kernel_is_in_one_match(base, new):
    matches = [*dispatches.matched(base, new)]
    for side, kernels in enumerate([base, new]):
        found = [kernel.name for match in matches for kernel in match[side]]
        assert sorted(found) == sorted(kernel.name for kernel in kernels)


def test_a_new_failure_is_told_from_an_old_one():
    def failed(model, reason):
        return without_numbers("failed", model, reason=reason)

    base = [failed("a", "x/m.mlir:1: no"), failed("b", "It crashed."), result("c")]
    new = [failed("a", "y/m.mlir:2: no"), failed("b", "It hung."), failed("c", "It hung.")]
    found = compared(base, new)
    assert [each.failure for each in found.benchmarks] == ["different", "new", "old"]
    for render in text.render, markdown.render:
        assert "The base failed in the same way." in render(found)


@given(st.text(st.sampled_from(sorted({*MARKUP, *"#%+é"})), min_size=1, max_size=12))
def test_links_lead_to_the_benchmark_and_its_metric(name):
    base, new = ([result(id=name, module=str(n), metrics={"module_size": n})] for n in (1, 2))
    written = markdown.render(compared(base, new), "https://example.com/a (1).html?x=1&copy;#old")
    tokens = MarkdownIt().enable("table").parse(written)
    links = [
        x.attrs["href"] for each in tokens for x in each.children or [] if x.type == "link_open"
    ]
    pages, fragments = zip(*map(urllib.parse.urldefrag, links), strict=True)
    assert set(pages) == {"https://example.com/a%20%281%29.html?x=1&copy;"}
    assert [dict(urllib.parse.parse_qsl(each)) for each in fragments] == [
        {},
        {"id": name},
        {"id": name, "metric": "module_size"},
    ]
