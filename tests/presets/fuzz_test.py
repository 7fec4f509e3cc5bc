"""A small part of the fuzzer's search, and that it finds and shrinks faults that are put back."""

import itertools
import random

import numpy as np
import pytest

from fuzz import builds, search, shrinking
from fuzz.formats import FORMATS
from iree_bench.base.errors import UserError
from iree_bench.mlir import arith
from iree_bench.presets import passes

SEEDS = range(1, 10)  # Stock IREE compiles all of these.


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_graph_is_right_in_each_of_its_builds(seed):
    result = search.try_seed(seed)
    assert not result.unusable
    assert not result.findings


def test_a_search_covers_every_kind_of_build():
    drawn = {build for seed in range(500) for build in search.plan(seed).builds}
    for platform in builds.platforms():
        assert {each.preset for each in drawn if each.platform == platform} == {
            None,
            "size",
            "speed",
        }
        assert (
            any(each.is_library for each in drawn if each.platform == platform)
            == platform.is_emulated
        )


@pytest.mark.parametrize("format_", FORMATS, ids=lambda each: each.name)
def test_a_seed_always_gives_the_same_file(format_):
    for seed in range(20):
        first, second = (format_.drawer.serialize(format_.drawer(seed).draw()) for _ in range(2))
        assert first == second


def test_shrinking_keeps_only_the_nodes_that_fail():
    for seed in range(60):
        graph = search.plan(seed).graph
        variable = [x for x in graph.nodes if any(y.data is None for y in x.inputs)]
        guilty = {*random.Random(seed).sample(variable, 2)}
        shrunk = shrinking.shrink(graph, lambda x, guilty=guilty: guilty <= {*x.nodes}, 1000)
        assert {*shrunk.nodes} == guilty


def first_failure(is_promising, folder):
    """Searches the seeds whose graphs could have the fault, and shrinks the first that does."""
    seeds = (seed for seed in itertools.count() if is_promising(search.plan(seed).graph))
    for seed in itertools.islice(seeds, 6):
        for finding in search.try_seed(seed).findings:
            assert finding.is_ours
            assert finding.build.preset
            return search.describe(seed, finding, folder)
    pytest.fail("It found nothing.")


def test_it_finds_two_scans_that_share_their_memory(tmp_path, monkeypatch):
    def generalize(module, _cpu):
        passes.run(module, "util.func(linalg-generalize-named-ops)")

    def has_twin_scans(graph):
        scans = [x.output for x in graph.nodes if x.operator == "CumSum"]
        shapes = [tuple(each.shape) for each in scans if each in graph.outputs]
        has_kernel = any(each.operator == "MatMul" for each in graph.nodes)
        return has_kernel and len(graph.nodes) <= 4 and len({*shapes}) < len(shapes)

    monkeypatch.setattr(passes, "BEFORE_KERNELS", [*passes.BEFORE_KERNELS, generalize])
    assert first_failure(has_twin_scans, tmp_path).count("CumSum") == 2


def test_it_finds_a_corrupted_bfloat16_constant(tmp_path, monkeypatch):
    def rounds_a_weight(graph):
        return len(graph.nodes) <= 5 and any(
            x.operator == "arith.truncf" and x.output.dtype == "bfloat16" for x in graph.nodes
        )

    monkeypatch.setitem(arith._FUNCTIONS, "arith.truncf", np.trunc)
    described = first_failure(rounds_a_weight, tmp_path)
    assert described.startswith(
        "arith.truncf of float32, arith.extf of bfloat16, arith.mulf of float32, in"
    )
    (saved,) = tmp_path.iterdir()
    assert "arith.truncf" in saved.read_text()


def test_what_stock_iree_refuses_is_reported_as_its_own(monkeypatch):
    def refuse(*_):
        raise UserError("It lacks an operator.", "")

    monkeypatch.setattr(builds, "recipe", refuse)
    (finding,) = search.try_seed(SEEDS[0]).findings
    assert finding.problem.kind == "refused"
    assert not finding.is_ours
