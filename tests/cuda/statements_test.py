"""The instructions that move data, wait and jump, on seeded values, against NumPy."""

import itertools

import numpy as np
import pytest

from iree_bench.base.errors import UserError
from iree_bench.cuda import ptx, statements, syntax, translation
from tests.cuda import values
from tests.cuda.gpu import HEADER, Gpu, kernel

THREADS = 64
LANE = np.arange(THREADS) % 32
LOAD = "ld.global.b32 %r0, [%own]; ld.global.b32 %r1, [%own+8]; ld.global.b32 %r2, [%own+16];"
SHARED = ".shared .align 16 .b8 tile[4096];"

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@pytest.fixture
def random():
    return np.random.default_rng(7)


def compiled(folder, bodies, before=""):
    """Each kernel is named for its key."""
    text = "".join(kernel(name.replace(".", "_"), body) for name, body in bodies.items())
    gpu = Gpu(folder, before + text)
    assert not gpu.complaint_of_ptxas()
    return gpu


def forms(start):
    """But for the ordering of memory, which changes nothing for threads that take turns."""
    listed = (each for row in statements.ROWS for each in syntax.opcodes(row.syntax))
    orders = {"volatile", "relaxed", "acquire", "release", "acq_rel", "cta", "gpu", "sys"}
    return [x for x in listed if x.startswith(start) and orders.isdisjoint(x.split("."))]


def any_words(random, columns=8):
    return random.integers(0, 1 << 64, (THREADS, columns), np.uint64)


def test_a_store_and_a_load_of_each_type_and_space(tmp_path, random):
    types = [each.rpartition(".")[2] for each in forms("st.param.v2")]
    places = {
        "global": "add.u64 %d8, %own, 32;",
        "shared": f"{SHARED} mov.u64 %d8, tile; mad.wide.u32 %d8, %i, 16, %d8;",
        "local": ".local .align 16 .b8 depot[32]; mov.u64 %d8, depot; add.u64 %d8, %d8, 16;",
    }
    bodies, cases = {}, {}
    for type_, space, count in itertools.product(types, places, [1, 2, 4]):
        if (size := values.width(type_) // 8) * count > 16:
            continue
        vector = f".v{count}" * (count > 1) + f".{type_}"
        kind = "%d" if size == 8 else "%r"
        first, second = (", ".join(f"{kind}{at + x}" for x in range(count)) for at in (0, 4))
        generic = f"cvta.{space}.u64 %d8, %d8;"
        stores = [
            f"st.global.b{32 + 32 * (size == 8)} [%own+{8 * x}], {kind}{4 + x};"
            for x in range(count)
        ]
        for how, moving in {
            "generic": f"st.{space}{vector} [%d8], {{{first}}}; {generic} ld{vector}",
            "back": f"{generic} st{vector} [%d8], {{{first}}}; cvta.to.{space}.u64 %d8, %d8;"
            f" ld.{space}{vector}",
        }.items():
            name = f"{how}_{space}_{count}_{type_}"
            loading = f"{places[space]} ld.global.nc{vector} {{{first}}}, [%own];"
            bodies[name] = f"{loading} {moving} {{{second}}}, [%d8]; {' '.join(stores)}"
            cases[name] = np.dtype(f"{'i' if type_[0] == 's' else 'u'}{size}"), count
    gpu, words = compiled(tmp_path, bodies), any_words(random, 2)
    for name, (dtype, count) in cases.items():
        register = "u8" if dtype.itemsize == 8 else "u4"
        got = gpu.launch(name, words)[:, :count].astype(register)
        np.testing.assert_array_equal(got, words.view(dtype)[:, :count].astype(register), name)


def test_moves_constants_and_calls(tmp_path, random):
    before = """
    .const .align 4 .b8 table[8] = {1, 2, 3, 4, 5};
    .global .align 8 .u64 wide[2] = {7, -2};
    .func (.param .b64 sum) added(.param .b64 first, .param .b64 pointer) {
      .reg .b64 %d<3>; .local .align 8 .b8 scratch[8];
      ld.param.b64 %d0, [first]; ld.param.b64 %d1, [pointer];
      st.local.b64 [scratch], %d0; ld.b64 %d2, [%d1];
      add.u64 %d0, %d0, %d2; st.param.b64 [sum], %d0; ret;
    }"""
    body = """ld.global.b64 %d0, [%own];
    { .reg .b16 spare; mov.b64 {%h0, spare, _, %h3}, %d0; } mov.b32 %r0, {%h3, %h0};
    st.global.b32 [%own+8], %r0;
    ld.const.b32 %r1, [table+4]; ld.const.b16 %r2, [table+2];
    st.global.v2.b32 [%own+16], {%r1, %r2};
    .local .align 8 .b8 depot[8]; ld.global.b64 %d1, [wide+8]; st.local.b64 [depot], %d1;
    cvta.local.u64 %d2, depot;
    { .param .b64 x; .param .b64 y; .param .b64 z; st.param.b64 [x], %d0; st.param.b64 [y], %d2;
      call.uni (z), added, (x, y); ld.param.b64 %d3, [z]; }
    membar.gl; fence.sc.gpu; mov.pred %p0, -1; @!%p0 trap; mov.f32 %r3, 0f3FC00000;
    st.volatile.global.b64 [%own+24], %d3; st.global.f32 [%own+32], %r3;"""
    words = any_words(random, 1)
    left, (given,) = compiled(tmp_path, {"k": body}, before).launch("k", words), words.T
    np.testing.assert_array_equal(left[:, 1], given >> 48 | (given & 0xFFFF) << 16)
    assert {*left[:, 2].tolist()} == {0x0403_0000_0005}
    np.testing.assert_array_equal(left[:, 3], given - np.uint64(2))
    assert {*values.from_bits(left[:, 4], "f32")} == {1.5}


def test_each_thread_knows_its_place(tmp_path):
    flat = "mov.u32 %r{0}, %{1}.z; mov.u32 %r9, %{2}.y; mov.u32 %r8, %{1}.y;"
    flat += " mad.lo.u32 %r{0}, %r{0}, %r9, %r8; mov.u32 %r9, %{2}.x; mov.u32 %r8, %{1}.x;"
    flat += " mad.lo.u32 %r{0}, %r{0}, %r9, %r8;"
    body = flat.format(0, "tid", "ntid") + flat.format(1, "ctaid", "nctaid")
    body += """mad.lo.u32 %r2, %r1, 60, %r0; mad.wide.u32 %d0, %r2, 64, %all; mov.u32 %r3, %laneid;
    st.global.b32 [%d0], %r2; st.global.b32 [%d0+8], %r3;"""
    words, places = np.zeros((60 * 24, 1), np.uint64), np.arange(60 * 24)
    left = compiled(tmp_path, {"k": body}).launch("k", words, grid=(2, 3, 4), block=(5, 4, 3))
    np.testing.assert_array_equal(left[:, :2].T, [places, places % 60 % 32])


def test_instructions_and_bytes_are_counted_exactly(tmp_path, random):
    body = f"""{SHARED} ld.global.b32 %r0, [%own];
    again: setp.eq.b32 %p0, %r0, 0; @%p0 bra end;
    sub.u32 %r0, %r0, 1; setp.eq.b32 %p1, %r0, 3; @%p1 st.global.v2.b32 [%own+8], {{%r0, %r0}};
    st.shared.b32 [tile], %r0; bra.uni again;
    end: cvta.shared.u64 %d0, tile; ld.b32 %r1, [%d0]; ld.b16 %h0, [%own];"""
    gpu, turns = compiled(tmp_path, {"k": body}), random.integers(0, 9, THREADS)
    gpu.launch("k", turns[:, None].astype(np.uint64))
    assert gpu.counts() == ((10 + 7 * turns).sum(), (4 + 2 + 8 * (turns > 3)).sum())


@pytest.mark.parametrize("barrier", forms("bar.sync") + forms("barrier") + ["bar.cta.sync"])
def test_a_barrier_shows_every_warp_what_the_others_stored(tmp_path, random, barrier):
    body = f"""{SHARED} {LOAD} mov.u32 %r4, tile; mad.lo.u32 %r5, %i, 4, %r4;
    st.shared.b32 [%r5], %r0; {barrier} 0;
    mad.lo.u32 %r5, %r1, 4, %r4; ld.shared.b32 %r6, [%r5]; st.global.b32 [%own+24], %r6;"""
    words = np.stack([random.integers(0, 1 << 32, 70), random.permutation(70)], 1).astype("u8")
    left = compiled(tmp_path, {"k": body}).launch("k", words)
    np.testing.assert_array_equal(left[:, 3], words[words[:, 1], 0])


@pytest.mark.parametrize("opcode", forms("shfl"))
def test_a_shuffle(tmp_path, random, opcode):
    body = f"""{LOAD} bar.warp.sync -1; {opcode} %r3|%p0, %r0, %r1, %r2, -1;
    st.global.b32 [%own+24], %r3; @%p0 st.global.b32 [%own+32], 1;"""
    gpu, mode = compiled(tmp_path, {"k": body}), opcode.split(".")[2]
    for size in 32, 16, 4, 1:  # As CUDA C's `width`, which splits a warp into parts.
        given, by = random.integers(0, 1 << 32, THREADS), random.integers(0, 32, THREADS)
        packed = np.full(THREADS, 32 - size << 8 | (0 if mode == "up" else 31))
        left = gpu.launch("k", np.stack([given, by, packed], 1).astype("u8"))
        start = LANE // size * size
        source = {"up": LANE - by, "down": LANE + by, "bfly": LANE ^ by, "idx": start + by % size}[
            mode
        ]
        is_in_range = source >= start if mode == "up" else source < start + size
        source = np.arange(THREADS) - LANE + np.where(is_in_range, source, LANE)
        np.testing.assert_array_equal(left[:, 3:5].T, [given[source], is_in_range])


@pytest.mark.parametrize("opcode", forms("vote") + forms("redux"))
def test_a_vote_or_a_reduction_among_groups_of_lanes(tmp_path, random, opcode):
    _, _, name, type_ = opcode.split(".")
    source = "%p0" if opcode.startswith("vote") else "%r0"
    work = f"{opcode} {'%p1' if type_ == 'pred' else '%r3'}, {source}, %r1;"
    work += "selp.b32 %r3, 1, 0, %p1;" * (type_ == "pred")
    body = f"{LOAD} setp.ne.b32 %p0, %r2, 0; {work} st.global.b32 [%own+24], %r3;"
    groups, votes = random.integers(0, 12, THREADS), random.integers(0, 2, THREADS)
    partners = (groups[:, None] == groups) & (
        np.arange(THREADS)[:, None] // 32 == np.arange(THREADS) // 32
    )
    given, masks = random.integers(0, 1 << 32, THREADS), partners @ (1 << LANE)
    left = compiled(tmp_path, {"k": body}).launch(
        "k", np.stack([given, masks, votes], 1).astype("u8")
    )
    given = given.astype("i4" if type_ == "s32" else "u4")
    function, operand = {
        "all": (np.minimum, votes),
        "any": (np.maximum, votes),
        "ballot": (np.add, votes << LANE),
        "add": (np.add, given),
        "min": (np.minimum, given),
        "max": (np.maximum, given),
    }.get(name) or (getattr(np, f"bitwise_{name}"), given)
    wanted = values.to_bits([function.reduce(operand[each]) for each in partners], "u32")
    np.testing.assert_array_equal(left[:, 3], wanted)


@pytest.mark.parametrize("opcode", forms("mma"))
def test_a_product_of_matrices(tmp_path, random, opcode):
    sum_type, factor_type = (values.FLOATS[each] for each in opcode.split(".")[-4:-2])
    count = np.dtype(sum_type).itemsize
    sums = "{" + ", ".join(f"%r{8 + at}" for at in range(count)) + "}"
    body = f"""ld.global.v4.b32 {{%r0, %r1, %r2, %r3}}, [%own];
    ld.global.v2.b32 {{%r4, %r5}}, [%own+16]; ld.global.v{count}.b32 {sums}, [%own+32];
    {opcode} {sums}, {{%r0, %r1, %r2, %r3}}, {{%r4, %r5}}, {sums};
    st.global.v{count}.b32 [%own+32], {sums};"""
    a, b = (random.normal(size=each).astype(factor_type) for each in [(16, 16), (16, 8)])
    c = random.normal(size=(16, 8)).astype(sum_type)
    # The manual's layout of the fragments.
    group, pair, i = np.arange(32)[:, None] // 4, np.arange(32)[:, None] % 4 * 2, np.arange(8)
    of_a = group + 8 * np.isin(i, [2, 3, 6, 7]), pair + i % 2 + 8 * (i >= 4)
    of_b = pair + i[:4] % 2 + 8 * (i[:4] >= 2), group
    of_c = group + 8 * (i[:4] >= 2), pair + i[:4] % 2
    words = np.hstack([x.view("u8") for x in (a[of_a], b[of_b], np.zeros((32, 1)), c[of_c])])
    left = compiled(tmp_path, {"k": body}).launch("k", words)
    wanted = (a.astype("f8") @ b.astype("f8") + c).astype("f4").astype(sum_type)
    np.testing.assert_array_equal(left[:, 4:6].copy().view(sum_type)[:, :4], wanted[of_c])


def test_each_atomic_operation(tmp_path, random):
    bodies = {}
    for opcode in forms("atom") + forms("red."):
        bits = 32 if opcode.endswith("x2") else values.width(opcode.rpartition(".")[2])
        r = {16: "%h", 32: "%r", 64: "%d"}[bits]
        space = "shared" if "shared" in opcode else "global"
        place = "[tile]" if space == "shared" else "[%all+32]"
        result = f"{r}2, " * opcode.startswith("atom")
        bodies[
            opcode
        ] = f"""{SHARED} ld.global.b{bits} {r}0, [%own]; ld.global.b{bits} {r}1, [%own+8];
        setp.eq.b32 %p0, %i, 0; @%p0 st.{space}.b{bits} {place}, {r}1; bar.sync 0;
        {opcode} {result}{place}, {f"{r}1, " * ("cas" in opcode)}{r}0; bar.sync 0;
        ld.{space}.b{bits} {r}3, {place}; st.global.b{bits} [%own+24], {r}3;
        {f"st.global.b{bits} [%own+16], {r}2;" * bool(result)}"""
    gpu = compiled(tmp_path, bodies)
    for opcode in bodies:
        type_ = opcode.rpartition(".")[2]
        name = opcode.replace(".noftz", "").split(".")[-2]
        lane, halves = type_.removesuffix("x2"), 1 + type_.endswith("x2")
        dtype = np.dtype(
            values.FLOATS.get(lane) or f"{'i' if lane[0] == 's' else 'u'}{values.width(lane) // 8}"
        )
        given = (
            random.normal(size=(2, THREADS, halves)) * 3
            if lane in values.FLOATS
            else random.integers(-2, 3, (2, THREADS, 1))
        )
        given = given.astype(dtype)
        as_word = f"u{dtype.itemsize * halves}"
        left = gpu.launch(opcode.replace(".", "_"), given.view(as_word)[..., 0].T.astype("u8"))
        step = {
            "add": lambda old, new, _: old + new,
            "min": lambda old, new, _: np.minimum(old, new),
            "max": lambda old, new, _: np.maximum(old, new),
            "and": lambda old, new, _: old & new,
            "or": lambda old, new, _: old | new,
            "xor": lambda old, new, _: old ^ new,
            "exch": lambda _, new, __: new,
            "cas": lambda old, new, wanted: np.where(old == wanted, new, old),
        }[name]
        held = [given[1, 0]]
        for new, wanted in zip(*given, strict=True):
            held.append(step(held[-1], new, wanted))
        held = np.array(held, dtype).view(as_word)[:, 0]
        assert left[0, 3] == held[-1], opcode
        if opcode.startswith("atom"):
            np.testing.assert_array_equal(left[:, 2], held[:-1], opcode)


@pytest.mark.parametrize(
    ("body", "settings", "cause"),
    [
        ("st.global.b8 [%own+64], 0;", {}, "outside its buffer: 1 bytes at offset 4096 of 4096"),
        ("ld.global.b32 %r0, [%own+-4];", {}, "outside its buffer: 4 bytes at offset -4 of"),
        ("mov.b64 %d0, 4096; ld.global.b32 %r0, [%d0];", {}, "an address that is in no buffer"),
        ("ld.global.v4.b32 {%r0, %r1, %r2, %r3}, [%own+8];", {}, "misaligned access of 16 bytes"),
        ("st.shared.v2.b32 [tile+8], {0, 0};", {"shared": 12}, "outside shared memory"),
        (".local .b32 x; ld.local.b32 %r0, [x+4];", {}, "outside local memory"),
        ("setp.lt.u32 %p0, %i, 40; @%p0 bar.sync 0;", {}, "that thread 40 of a block never"),
        ("setp.lt.u32 %p0, %i, 9; @%p0 bar.sync 0; @!%p0 bar.sync 0;", {}, "that thread 9 of"),
        ("shr.u32 %r0, %i, 5; bar.sync %r0;", {}, "a barrier that thread 32 of"),
        ("setp.lt.u32 %p0, %i, 9; @%p0 bar.warp.sync -1; bar.sync 0;", {}, "some threads never"),
        ("bar.warp.sync 1;", {}, "isn't in its own mask"),
        ("trap;", {}, "trap"),
        ("", {"grid": (1, 65536, 1)}, "a grid of 1x65536x1"),
        ("", {"block": (1, 1, 65)}, "a block of 1x1x65"),
        ("", {"block": (64, 32, 1)}, "2048 threads in a block, and its limit is 1024"),
        ("", {"shared": 228 << 10}, "233472 bytes of shared memory, and its target has 232448"),
    ],
)
def test_a_fault_is_named(tmp_path, body, settings, cause):
    gpu = compiled(tmp_path, {"k": body}, ".extern .shared .align 16 .b8 tile[];")
    assert cause in gpu.fault("k", **settings)


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ("ldmatrix.sync.aligned.m8n8.x1.b16 {%r0}, [%own];", "instruction ldmatrix.sync.aligned"),
        ("add.sat.s32 %r0, %r0, %r0;", "the instruction add.sat.s32"),
        ("mov.u32 %r0, %clock;", "the operand %clock"),
        ("bar.sync 0, 64;", "a barrier for a part of a block"),
        ("min.f32 %r0, %r0, %r1, %r2;", "`min.f32 %r0, %r0, %r1, %r2`"),
    ],
)
def test_what_is_unknown_is_named_with_its_kernel(body, named):
    with pytest.raises(UserError) as raised:
        translation.translate(ptx.parse(HEADER + kernel("the_kernel", body)), 0)
    assert named in raised.value.cause
    assert "the_kernel" in raised.value.cause


def test_damaged_ptx_gives_a_short_error_or_is_read(random):
    body = f"{SHARED} {LOAD} loop: {{ .reg .b32 t; mov.b64 {{t, %r1}}, %d0; }} @%p0 bra loop;"
    text = HEADER + ".const .b8 table[2] = {1, 2};" + kernel("k", body)
    refused = 0
    for start, length in random.integers([0, 1], [len(text), 30], (400, 2)):
        try:
            translation.translate(ptx.parse(text[:start] + text[start + length :]), 0)
        except UserError as error:
            refused += len(str(error)) < 500
    assert refused > 200
