import contextlib
import gzip
import io
import tarfile
import tempfile
import zipfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from iree_bench.base.errors import UserError
from iree_bench.sources import archives
from iree_bench.sources.source import open_source

TFLITE = b"\x1c\0\0\0TFL3" + bytes(range(256))
ONNX = b"\x08\x08\x12\x07pytorch"


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, contents in members.items():
            archive.writestr(zipfile.ZipInfo(name), contents)
    return buffer.getvalue()


def tarred(members):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        for name, contents in members.items():
            info = tarfile.TarInfo(name)
            if isinstance(contents, Path):
                info.type, info.linkname, contents = tarfile.SYMTYPE, str(contents), b""
            info.size = len(contents)
            archive.addfile(info, io.BytesIO(contents))
    return buffer.getvalue()


def tgz(members):
    return gzip.compress(tarred(members), mtime=0)


@pytest.fixture
def find(tmp_path):
    def find(contents, name="model", **kwargs):
        folder = Path(tempfile.mkdtemp(dir=tmp_path))
        (folder / name).write_bytes(contents)
        source = open_source(folder / name, folder / "scratch", **kwargs)
        return source.format, source.path.read_bytes()

    return find


SAVED = {
    "my model.TFLITE": TFLITE,
    "model.tflite.gz": gzip.compress(TFLITE),
    "gzipped_in_transit.tflite": gzip.compress(TFLITE),
    "model.tar": tarred({"./m.tflite": TFLITE}),
    "model.TGZ": tgz({"v1/My Model.TFLite": TFLITE, "v1/labels.txt": b"cat", "v1/m.pb": ONNX}),
    "finder.zip": zipped({"m.tflite": TFLITE, "__MACOSX/._m.tflite": b"\0\5"}),
    "windows.zip": zipped({"v1\\m.tflite": TFLITE}),
    "no_suffix.zip": zipped({"README": b"Hello", "model": TFLITE}),
    "inner_gzip.zip": zipped({"m.tflite.gz": gzip.compress(TFLITE)}),
    "artifact.zip": zipped({"m.tar.gz": tgz({"m.tflite": TFLITE})}),
}


@pytest.mark.parametrize("name", SAVED)
def test_however_it_was_saved_it_is_the_same_model(find, name):
    assert find(SAVED[name], name) == ("tflite", TFLITE)


def test_a_tflite_file_with_attachments_is_no_archive(find):
    contents = TFLITE + zipped({"labels.txt": b"cat"})
    assert find(contents) == ("tflite", contents)


@pytest.mark.parametrize("pack", [bytes, gzip.compress, lambda data: zipped({"m.onnx": data})])
@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"", "is empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "git lfs pull"),
        (b"\xef\xbb\xbf\r\n<!DOCTYPE html><title>404</title>", "a web page"),
        (b"<?xml version='1.0'?><Error>AccessDenied</Error>", "a web page"),
        (b"\x89PNG\r\n", "isn't a model in onnx format"),
        (TFLITE, 'holds tflite, not onnx.\nSet format = "tflite"'),
    ],
)
def test_what_isnt_the_model_is_named(find, pack, contents, message):
    with pytest.raises(UserError, match=message):
        find(pack(contents), expected="onnx")


@pytest.mark.parametrize("pack", [zipped, tgz])
class TestArchive:
    def test_without_a_model(self, find, pack):
        with pytest.raises(UserError, match="holds no .* model.\n.*It holds: labels.txt"):
            find(pack({"labels.txt": b"cat"}))

    def test_with_several(self, find, pack):
        packed = pack({"a.tflite": TFLITE, "b/b.onnx": ONNX})
        with pytest.raises(UserError, match="Set member to one of: a.tflite, b/b.onnx"):
            find(packed)
        assert find(packed, member="./b/b.onnx") == ("onnx", ONNX)
        assert find(packed, expected="tflite") == ("tflite", TFLITE)
        with pytest.raises(UserError, match="has no c.onnx.\n.*a.tflite"):
            find(packed, member="c.onnx")

    @pytest.mark.parametrize(
        "path", ["../../escaped", "a/../../escaped", "..\\escaped", "{}/escaped"]
    )
    def test_that_escapes(self, find, pack, path, tmp_path):
        with pytest.raises(UserError, match="escapes the archive"):
            find(pack({"m.tflite": TFLITE, path.format(tmp_path): b"x"}))
        assert not list(tmp_path.rglob("*escaped"))

    def test_that_is_truncated(self, find, pack):
        packed = pack({"m.tflite": TFLITE})
        for length in range(4, len(packed), 5):
            with pytest.raises(UserError, match="can't be unpacked"):
                find(packed[:length])

    def test_with_too_many_members(self, find, pack):
        with pytest.raises(UserError, match="10000 files"):
            find(pack({f"._{i}": b"" for i in range(archives.MAX_MEMBERS + 1)}))


def test_links_are_not_followed(find, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    assert find(tarred({"link": outside, "link/m.tflite": TFLITE})) == ("tflite", TFLITE)
    assert list(outside.iterdir()) == []


def test_a_size_past_the_limit_is_refused_from_the_header(find):
    header = tarfile.TarInfo("m.tflite")
    header.size = archives.MAX_BYTES + 1
    with pytest.raises(UserError, match="more than 16 GiB"):
        find(header.tobuf())


def test_gzip_stops_at_the_limit(find, monkeypatch):
    monkeypatch.setattr(archives, "MAX_BYTES", 100)
    with pytest.raises(UserError, match="unpacks to more than"):
        find(gzip.compress(TFLITE))


def test_nesting_is_limited(find):
    packed = TFLITE
    for _ in range(5):
        packed = gzip.compress(packed)
    with pytest.raises(UserError, match="more than 4 times"):
        find(packed)


def test_member_needs_an_archive(find):
    with pytest.raises(UserError, match="Remove member"):
        find(TFLITE, member="m.tflite")


@pytest.mark.parametrize("name", ["model.tflite.gz", "model.TGZ", "finder.zip"])
def test_a_changed_byte_never_gives_another_model(find, name):
    packed = SAVED[name]

    @given(st.integers(0, len(packed) - 1), st.integers(0, 255))
    def mutate(position, value):
        with contextlib.suppress(UserError):
            changed = packed[:position] + bytes([value]) + packed[position + 1 :]
            assert find(changed, expected="tflite") == ("tflite", TFLITE)

    mutate()
