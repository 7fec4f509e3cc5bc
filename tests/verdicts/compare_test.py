import pytest

from iree_bench.base.errors import UserError
from iree_bench.compare.judging import compare
from iree_bench.compare.thresholds import Thresholds
from iree_bench.results.estimates import Estimate
from iree_bench.results.merging import by_id, by_target
from iree_bench.results.schema import Machine
from tests.support.results import peer, result, times, without_numbers

SLOWER = {"latency": times(1.2e6)}


def verdicts(base, new, *thresholds, **options):
    found = compare(by_id(base), by_id(new), Thresholds(thresholds), **options)
    return {each.id.partition("/")[0]: each for each in found.benchmarks}


def judged(base, new, *thresholds, **options):
    return verdicts([base], [new], *thresholds, **options)["kws"]


def counted(metric, base, new, *thresholds):
    sides = result(metrics={metric: base}), result(module="b", metrics={metric: new})
    return judged(*sides, *thresholds).verdict


@pytest.mark.parametrize(
    ("samples", "verdict"),
    [
        (times(1.05e6), "regressed"),
        (times(0.95e6), "improved"),
        (times(1.001e6), "unchanged"),
        (times(1.015e6, noise=0.001), "unchanged"),  # Significant, and too small to matter.
        (times(1.05e6, noise=0.3), "inconclusive"),
        ([*times(1.001e6)[:8], 5e6, 9e6], "unchanged"),
        ([1_100_000] * 10, "regressed"),
    ],
)
def test_latency(samples, verdict):
    latency = judged(result(), result(module="b", metrics={"latency": samples})).metrics["latency"]
    assert latency.verdict == verdict
    assert latency.interval[0] <= latency.change <= latency.interval[1]


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"metrics": {"latency": times(2e6, count=8)}}, "Too few samples: 10 against 8"),
        ({"metrics": {"latency": times(noise=0.3)}}, "Too much noise"),
        ({"metrics": {"latency": times(1.028e6)}}, "may be within the threshold of 3%"),
        ({"machine": Machine("Other", 4, "Linux", 0)}, "A CPU, 4 cores against Other, 4 cores"),
        ({"labels": {"source": "published"}}, "Other weights: rebuilt against published"),
    ],
)
def test_what_is_inconclusive_says_why(fields, reason):
    new = result(**{"module": "b", "metrics": SLOWER} | fields)
    found = judged(result(labels={"source": "rebuilt"}), new)
    assert found.verdict == "inconclusive"
    assert reason in found.metrics["latency"].reason


def test_a_changed_model_is_judged_and_marked():
    found = judged(result(), result(digests={"module": "b", "source": "other"}, metrics=SLOWER))
    assert (found.verdict, found.differences) == ("regressed", ["model: its file changed"])


def test_an_emulated_run_without_counts_is_never_unchanged():
    def emulated(**metrics):
        return result(metrics={"module_size": 1, **metrics}, emulated_cpu="rv64", note="No plugin.")

    counts, none = emulated(kernel_instructions=5), emulated()
    assert judged(counts, counts).verdict == "unchanged"
    assert judged(none, counts).verdict == "inconclusive"
    for base in (counts, none):
        found = judged(base, none)
        assert found.verdict == "missing"
        assert "no kernel_instructions" in found.reason
        assert "No plugin." in found.reason


def test_a_size_is_compared_across_machines():
    base = result(metrics={"latency": times(), "module_size": 100})
    new = result("kws", "b", metrics=SLOWER | {"module_size": 200}, machine=Machine("B", 1, "", 0))
    assert judged(base, new).verdict == "regressed"


def test_an_identical_build_never_regresses():
    base = result(metrics={"latency": times(), "peak_memory": 1, "compile_time": 1})
    new = result(metrics=SLOWER | {"peak_memory": 2, "compile_time": 9})
    found = [each.verdict for each in judged(base, new).metrics.values()]
    assert found == ["unchanged", "inconclusive", "unchanged"]
    assert judged(base, new, shortcut=False).metrics["latency"].verdict == "regressed"


@pytest.mark.parametrize(
    ("fields", "difference"),
    [
        ({"versions": {"runtime": "3.15"}}, "runtime: none -> 3.15"),
        ({"digests": {"module": "a", "runtime": "new"}}, "runtime: rebuilt"),
        ({"flags": {"run": ["--a b"]}}, "run flags: added '--a b'"),
        ({"threads": 2}, "threads: none -> 2"),
    ],
)
def test_the_same_module_run_another_way_can_regress(fields, difference):
    digests = {"digests": {"module": "a", "runtime": "old"}}
    found = judged(result(**digests), result(metrics=SLOWER, **digests | fields))
    assert (found.verdict, found.differences) == ("regressed", [difference])


def test_results_without_digests_arent_taken_for_identical():
    assert judged(result(digests={}), result(digests={}, metrics=SLOWER)).verdict == "regressed"


def test_unchanged_modules_show_that_the_machine_drifted():
    def run(levels):
        return [
            result(
                name,
                name if name.startswith("same") else str(level),
                metrics={"latency": times(level)},
            )
            for name, level in levels.items()
        ]

    names = ["same1", "same2", "same3", "drifted", "slower"]
    found = verdicts(
        run(dict.fromkeys(names, 1e6)), run(dict.fromkeys(names, 1.1e6) | {"slower": 2e6})
    )
    assert "The machine drifted" in found["drifted"].metrics["latency"].reason
    assert [found[name].verdict for name in names[2:]] == ["unchanged", "inconclusive", "regressed"]


def test_samples_taken_in_turns_cancel_what_they_share():
    weather = times(noise=0.3, count=15)
    slower = [each * jitter for each, jitter in zip(weather, times(1050, count=15), strict=True)]
    base = result(metrics={"latency": [each * 1000 for each in weather]}, pairing="p")
    for pairing, verdict in {"p": "regressed", "q": "inconclusive"}.items():
        new = result(module="b", metrics={"latency": slower}, pairing=pairing)
        assert judged(base, new).verdict == verdict


@pytest.mark.parametrize(
    ("metric", "base", "new", "verdict"),
    [
        ("module_size", 1000, 1010, "unchanged"),
        ("module_size", 1000, 1011, "regressed"),
        ("module_size", 1000, 989, "improved"),
        ("kernel_instructions", 2 * 10**17, 201 * 10**15, "unchanged"),
        ("kernel_instructions", 2 * 10**17, 201 * 10**15 + 1, "regressed"),
        ("dispatch_count", 500, 501, "regressed"),
        ("init_instructions", 0, 1, "regressed"),
        ("init_instructions", 0, 0, "unchanged"),
        ("compile_time", 10, 19, "unchanged"),
        ("compile_time", 10, 30, "inconclusive"),
    ],
)
def test_one_number_against_its_threshold(metric, base, new, verdict):
    assert counted(metric, base, new) == verdict


def test_the_last_threshold_that_matches_wins():
    assert counted("module_size", 100, 107, "module_size=7%") == "unchanged"
    assert counted("module_size", 100, 107, "module_size=7%", "k*:module_size=6.9%") == "regressed"
    assert counted("module_size", 100, 107, "module_size=7%", "x*:module_size=0%") == "unchanged"
    assert Thresholds(["x*:latency=1%", "k*:latency=1%"]).unused_patterns(["kws"]) == ["x*"]


@pytest.mark.parametrize("text", ["latency=5", "latency=-1%", "latency=nan%", "speed=1%", "5%", ""])
def test_a_bad_threshold(text):
    with pytest.raises(UserError, match="isn't a threshold|is no metric"):
        Thresholds([text])


OK, FAILED, SKIPPED = result(), without_numbers("failed"), without_numbers("skipped")
KNOWN = without_numbers("failed", known_failure="A bug.")


@pytest.mark.parametrize(
    ("base", "new", "verdict"),
    [
        (None, OK, "new"),
        (FAILED, OK, "new"),
        (None, SKIPPED, "inconclusive"),
        (OK, None, "missing"),
        (OK, SKIPPED, "missing"),
        (None, FAILED, "failed"),
        (FAILED, FAILED, "failed"),
        (OK, KNOWN, "failed"),
        (KNOWN, KNOWN, "inconclusive"),
        (SKIPPED, SKIPPED, "inconclusive"),
        (result(metrics={"latency": times(), "module_size": 1}), OK, "missing"),
        (OK, result(metrics={"latency": times(), "module_size": 1}), "unchanged"),
    ],
)
def test_a_side_without_numbers(base, new, verdict):
    sides = [[result("other"), *filter(None, [side])] for side in (base, new)]
    assert verdicts(*sides)["kws"].verdict == verdict


def test_repeats_are_pooled_and_a_failure_wins():
    assert len(by_id([OK, SKIPPED, OK])[OK.id].metrics["latency"].samples) == 20
    assert by_id([OK, FAILED, OK])[OK.id].status == "failed"
    with pytest.raises(UserError, match="the id of two different"):
        by_id([OK, result(module="b")])


def test_targets_that_share_an_id_arent_pooled():
    pooled = by_target([OK, result(module="b", target="//:other"), OK])
    assert [len(each.metrics["latency"].samples) for each in pooled.values()] == [20, 10]


def test_a_peers_samples_stay_paired_when_pooled():
    beside = result(metrics={"latency": [4, 6]}, peer=peer([2, 3]))
    assert by_id([beside, beside])[OK.id].peer_ratio == 2
    assert by_id([beside, OK])[OK.id].peer is None


def test_accuracy_is_compared_only_on_one_data_set():
    def side(module, accuracy, dataset):
        return result(module=module, metrics={"accuracy": accuracy}, versions={"dataset": dataset})

    assert judged(side("a", 0.91, "x"), side("b", 0.909, "x")).verdict == "regressed"
    other = judged(side("a", 0.91, "x"), side("b", 0.5, "y")).metrics["accuracy"]
    assert (other.verdict, other.reason[:15]) == ("inconclusive", "Other data sets")


@pytest.mark.parametrize(
    ("llvm", "verdict", "reason"),
    [
        ("22.1.2", "regressed", "its error on int8 models was"),
        ("14.0.6", "inconclusive", "LLVM changed"),
    ],
)
def test_an_estimate_comes_with_its_error(llvm, verdict, reason):
    base, new = (
        result(
            module=llvm + str(n),
            metrics={"estimated_cycles": n},
            estimate=Estimate.of("cortex-m4", x, is_int8=True),
        )
        for n, x in [(100, "22.1.2"), (120, llvm)]
    )
    found = judged(base, new).metrics["estimated_cycles"]
    assert found.verdict == verdict
    assert reason in found.reason
