import re
from pathlib import Path

import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from iree_bench.base.errors import UserError
from iree_bench.declare import adding, pins, weight_files, writing
from iree_bench.declare.remote_files import RemoteFile
from iree_bench.net import hub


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
    page = hub.parse("https://huggingface.co/a/b/blob/c0ffee/onnx/my%20net.onnx?x=1")
    text = writing.with_repositories("", [RemoteFile(page, Path(), "00").repository("net")])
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


LOCATIONS = st.text("abé._- 0", min_size=3, max_size=150).filter(lambda x: x.strip("."))


@given(st.lists(LOCATIONS, max_size=3), LOCATIONS)
def test_the_files_of_weights_are_those_that_onnx_wrote(tmp_path_factory, locations, other):
    tensors = [
        onnx.helper.make_tensor("w", 1, [1], b"four", raw=True) for _ in range(len(locations) + 2)
    ]
    for tensor, location in zip(tensors, [*locations, "../up", "/etc/x"], strict=True):
        tensor.external_data.add(key="location", value=location)
    model = onnx.helper.make_model(onnx.helper.make_graph([], "g", [], [], tensors))
    model.metadata_props.add(key="location", value=other)
    (path := tmp_path_factory.mktemp("model") / "m.onnx").write_bytes(model.SerializeToString())
    assert weight_files.named_in(path, []) == sorted({*locations})
    assert not weight_files.named_in(path, [Path("given", each) for each in locations])
