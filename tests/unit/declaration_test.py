import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from iree_bench.base.errors import UserError
from iree_bench.declare import adding, pins, writing


@given(st.text())
def test_any_file_gives_a_valid_name(file_name):
    assert re.fullmatch("[a-z][a-z0-9_]*", adding.default_name(file_name))


@pytest.mark.parametrize(
    ("file_name", "name"),
    [("My Net.TFLITE", "my_net"), ("net_0.25.tar.gz", "net_0_25"), ("3d.onnx", "model_3d")],
)
def test_default_names(file_name, name):
    assert adding.default_name(file_name) == name


def test_a_page_on_hugging_face_becomes_its_file():
    url = adding.direct_url("https://huggingface.co/a/b/blob/c0ffee/onnx/my%20net.onnx?x=1")
    assert url == "https://huggingface.co/a/b/resolve/c0ffee/onnx/my%20net.onnx"
    text = writing.with_repository("", adding.repository("net", url, "00"))
    assert 'iree.huggingface_file(\n    name = "net",\n    repo = "a/b",\n' in text
    assert 'revision = "c0ffee",\n    path = "onnx/my net.onnx",' in text


@given(st.dictionaries(st.text(), st.text(), max_size=4))
def test_pins_are_read_as_they_were_written(tmp_path_factory, checksums):
    path = tmp_path_factory.mktemp("pins") / "pins.bzl"
    path.write_text('"""Kept."""\n\nPINS = {}\n')
    for url, sha256 in checksums.items():
        pins.add_pin(path, url, sha256)
    assert pins.read_pins(path) == checksums
    assert path.read_text().startswith('"""Kept."""\n\nPINS = {')


def test_damaged_pins_are_left_alone(tmp_path):
    (path := tmp_path / "pins.bzl").write_text("\nPINS = {<<<<<<< HEAD")
    with pytest.raises(UserError, match="can't be read"):
        pins.add_pin(path, "a", "b")
    assert path.read_text() == "\nPINS = {<<<<<<< HEAD"
