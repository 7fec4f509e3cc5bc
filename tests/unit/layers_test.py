from hypothesis import given
from hypothesis import strategies as st

from iree_bench.compile import layers

CALL = "%1 = flow.dispatch @a::@{}(%0) : (tensor<4xf32>) -> tensor<4xf32> loc({})"


def quoted(text):
    """As MLIR prints a string."""
    plain = (chr(b) if 32 <= b < 127 and chr(b) != '"' else f"\\{b:02X}" for b in text.encode())
    return '"' + "".join(each * (2 if each == "\\" else 1) for each in plain) + '"'


@given(st.lists(st.text(min_size=1), min_size=1, unique=True))
def test_any_names_come_back_once_each(names):
    lines = [CALL.format("k", f'callsite({quoted(x)}("m":0:0) at "main")') for x in names * 2]
    assert layers.parse(lines) == {"k": names}


def test_a_line_stands_in_for_a_name():
    lines = [CALL.format("main$async_0", '"net.py":7:0'), CALL.format("unnamed", "unknown")]
    assert layers.parse(lines) == {"main$async_0": ["net.py:7"]}
