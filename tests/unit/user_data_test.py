import contextlib
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from iree_bench.base.errors import UserError
from iree_bench.base.signature import Tensor, TensorType
from iree_bench.check.user_data import read_cases

TENSORS = [Tensor("x", TensorType((1, 2), "f32")), Tensor("ids", TensorType((2,), "i8"))]
X, IDS = np.array([[0.5, 1.5]]), np.array([3, 4])


def saved(save, *arrays, **named):
    save(buffer := io.BytesIO(), *arrays, **named)
    return buffer.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(*contents):
        paths = [tmp_path / f"data {i}.NPY" for i in range(len(contents))]
        for path, each in zip(paths, contents, strict=True):
            path.write_bytes(each)
        return [[(a.dtype.name, a.tobytes()) for a in case] for case in read_cases(paths, TENSORS)]

    return read


def test_every_way_to_save_a_case_reads_the_same(read):
    cases = read(
        saved(np.savez, X, IDS),
        saved(np.savez_compressed, ids=IDS, x=X),
        saved(np.save, X[0]),
        saved(np.save, IDS.astype(">f8")),
    )
    expected = [("float32", np.float32(X).tobytes()), ("int8", bytes([3, 4]))]
    assert cases == [expected] * 3


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"", "is empty"),
        (b"0.5,1.5\n", "isn't a .npy or .npz"),
        (saved(np.save, np.array([{}], object)), "isn't a .npy or .npz"),
        (saved(np.save, X), "make no whole cases"),
        (saved(np.savez, x=X, mask=IDS), "holds x, mask"),
        (saved(np.savez, X.T, IDS), r"shape \(2, 1\), which doesn't fit x"),
        (saved(np.savez, X, IDS * 100), "doesn't fit ids"),
        (saved(np.savez, X, IDS / 2), "doesn't fit ids"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_data_that_doesnt_fit_is_refused(read, contents, message):
    with pytest.raises(UserError, match=message):
        read(contents)


@pytest.mark.parametrize(
    "contents", [saved(np.savez, X, IDS), saved(np.save, X)], ids=["npz", "npy"]
)
def test_a_changed_byte_never_gives_a_traceback(read, contents):
    @given(st.integers(0, len(contents) - 1), st.integers(0, 255))
    def mutate(position, value):
        with contextlib.suppress(UserError):
            assert len(read(contents[:position] + bytes([value]) + contents[position + 1 :])) == 1

    mutate()
