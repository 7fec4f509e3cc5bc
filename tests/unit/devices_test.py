import pytest
from hypothesis import given
from hypothesis import strategies as st

from iree_bench.base.errors import UserError
from iree_bench.devices import cores, features, gpus
from iree_bench.devices.conditions import Conditions
from iree_bench.devices.facts import CPUS, Facts, core_file, parse_cores
from iree_bench.tables.architectures import features_of_target

# Little, middle and prime cores, as in a Pixel 6.
PHONE = [160] * 4 + [498] * 2 + [1024] * 2

GPUS = """
# ===---===
# --device=vulkan://GPU-6d65
#   llvmpipe (LLVM 15.0.6, 256 bits) (llvmpipe Mesa 22.3.6)
# ===---===
name: llvmpipe (LLVM 15.0.6, 256 bits)
type: cpu
driver: llvmpipe
driver_info: Mesa 22.3.6

# ===---===
# --device=cuda://GPU-0a1b
#   NVIDIA A100
# ===---===

- gpu-compute-capability: 8.0
- driver-max-cuda-version: 12.4
"""


def device(speeds, file="cpu_capacity", allowed="0-63"):
    lines = [f"{core_file(core, file)}:{speed}" for core, speed in enumerate(speeds)]
    lines += [f"{CPUS}/online:0-{len(speeds) - 1}", f"Cpus_allowed_list:\t{allowed}"]
    return Facts.parse("\r\n".join(lines))


@given(st.lists(st.tuples(st.integers(0, 500), st.integers(0, 9))))
def test_lists_of_cores(ranges):
    text = ",".join(f"{first}-{first + more}" if more else str(first) for first, more in ranges)
    assert parse_cores(text) == [first + n for first, more in ranges for n in range(more + 1)]


@given(st.text(), st.text(), st.integers(0, 9999), st.integers(1, 99))
def test_an_answer_is_read_whatever_else_is_printed(before, after, hundredths, running):
    lines = f"{CPUS}/online:0-2\n/proc/loadavg:{hundredths / 100:.2f} 0.00 0.00 {running}/300 7"
    facts = Facts.parse(f"{before}\n{lines}\nisa:rv64imac\n{after}")
    assert (facts.cores, facts.load) == ([0, 1, 2], hundredths / 100)
    assert facts.other_running_tasks == running - 1
    assert features.missing({"m", "v"}, facts) == ["v"]


@given(st.text(st.characters(exclude_characters="0123456789")))
def test_an_answer_without_numbers_gives_no_facts(text):
    facts = Facts.parse(f"{CPUS}/online:{text}\n/proc/loadavg:{text}")
    assert (facts.cores, facts.load, facts.other_running_tasks) == ([], None, None)


@pytest.mark.parametrize("file", ["cpu_capacity", "cpufreq/cpuinfo_max_freq"])
@pytest.mark.parametrize(
    ("wanted", "threads", "mask"),
    [("big", None, 0xF0), ("little", None, 0x0F), ("big", 1, 0x80), ("little", 1, 0x08)],
)
def test_classes_of_cores(file, wanted, threads, mask):
    assert sum(1 << core for core in cores.choose(device(PHONE, file), wanted, threads)) == mask


@given(st.lists(st.sampled_from([100, 500, 1000]), max_size=14).map(lambda s: [100, *s, 500]))
def test_every_core_is_big_or_little(speeds):
    big, little = (cores.choose(device(speeds), name, None) for name in ("big", "little"))
    assert sorted(big + little) == [*range(len(speeds))]
    assert max(speeds[core] for core in little) < min(speeds[core] for core in big)


def test_cores_that_are_nearly_alike_are_all_big():
    facts = device([5000, 5200])
    assert cores.choose(facts, "big", None) == [0, 1]
    with pytest.raises(UserError, match="no little cores"):
        cores.choose(facts, "little", None)


@pytest.mark.parametrize("wanted", ["big", (3, 4)])
def test_cores_that_are_not_allowed(wanted):
    with pytest.raises(UserError, match="its cores: 0, 1, 2, 3"):
        cores.choose(device(PHONE, allowed="0-3"), wanted, None)


@pytest.mark.parametrize(
    ("wanted", "cpuinfo", "missing"),
    [
        ("+sse3,+sse4.1,+lzcnt,+cmov,-avx", "flags : pni sse4_1 abm", []),
        ("+avx2,+avx512vnni,+avxvnni", "flags : avx avx512_vnni", ["avx2", "avxvnni"]),
        ("+dotprod,+neon", "Features : asimd asimddp\nFeatures : asimd", ["dotprod"]),
        ("+m,+d,+v,+zve32f,+zvl512b", "isa : rv64imafdc_zicsr_sscofpmf", ["v"]),
        ("+v,+zba,+zbs", "isa : rv64imafdcv_zicsr_zba", ["zbs"]),
        ("+zba", "isa : rv64imafdc", []),
        ("+c,+zve32f", "isa : rv64imafdsu", ["c", "zve32f"]),
        ("+zve32f", "isa : rv64imafdcv", []),
    ],
)
def test_features(wanted, cpuinfo, missing):
    needed = features_of_target(f'{{cpu = "x", cpu_features = "{wanted}", a = "+sve"}}')
    assert features.missing(needed, Facts.parse(cpuinfo)) == missing


def test_gpus():
    software, real = found = gpus.parse(GPUS)
    assert (software.driver, software.is_software) == ("llvmpipe Mesa 22.3.6", True)
    assert real == gpus.Gpu("cuda://GPU-0a1b", "NVIDIA A100", "CUDA 12.4", architecture="sm_80")
    for wanted, chosen in {None: real, "0": software, "a100": real, "GPU-6d": software}.items():
        assert gpus.choose(found, wanted) == chosen
    with pytest.raises(UserError, match=r"one of: 0 \(llvmpipe.*, 1 \(NVIDIA A100\)"):
        gpus.choose(found, "100")


@pytest.mark.parametrize(("running", "is_warned"), [([2, 9, 2], False), ([3, 1, 3], True)])
def test_only_lasting_competition_is_warned_of(running, is_warned):
    conditions = Conditions()
    for count in running:
        reading = f"/proc/loadavg:9.00 9.00 9.00 {count}/300 7\n/sys/class/thermal/z/temp:274000"
        conditions.add(Facts.parse(reading), [0])
    assert ["competed" in each for each in conditions.warnings(spare_cores=1)] == [True] * is_warned


@pytest.mark.parametrize(
    ("line", "used", "wider"),
    [
        (
            "flags: avx2 avx512f avx512_vnni avx_vnni",
            {"avx2"},
            ["avx512f", "avx512vnni", "avxvnni"],
        ),
        ("flags: avx2 avx512f avx512_vnni avx_vnni", {"avx2", "avx512f", "avx512vnni"}, []),
        ("flags: avx2", {"avx2"}, []),
        ("Features: asimddp i8mm", {"dotprod"}, ["i8mm"]),
    ],
)
def test_features_that_only_a_peer_could_use(line, used, wider):
    assert features.wider(used, Facts.parse(line)) == wider
