import onnx
from google.protobuf import text_format
from hypothesis import given
from hypothesis import strategies as st

from reference import textproto


@given(st.text(), st.lists(st.text()))
def test_it_reads_what_protobuf_writes(doc, names):
    graph = onnx.GraphProto(doc_string=doc, node=[onnx.NodeProto(name=name) for name in names])
    text = text_format.MessageToString(onnx.ModelProto(ir_version=8, graph=graph), as_utf8=False)
    model = textproto.parse(text)
    (parsed,) = model.children["graph"]
    assert (model["ir_version"], parsed["doc_string"]) == ("8", doc)
    assert [node["name"] for node in parsed.children["node"]] == names
