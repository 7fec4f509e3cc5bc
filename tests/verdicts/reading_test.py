import gzip
import io
import json
import tarfile
import zipfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from iree_bench.base.errors import UserError
from iree_bench.cli import compare, history, report
from iree_bench.compare import reading
from iree_bench.compare.reading import read_results
from tests.support.results import bench, call

SAMPLE = Path("tests/unit/results_v1.json")
TEXT = SAMPLE.read_text()


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return buffer.getvalue()


def tarred():
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz", dereference=True) as archive:
        archive.add(SAMPLE)
    return buffer.getvalue()


def edited(change):
    contents = json.loads(TEXT)
    change(contents["results"][0])
    return json.dumps(contents).encode()


def peer_with(samples, result):
    return {"name": "", "latency": {"unit": "ns", "samples": samples}, "check": result["check"]}


SAVED = {
    "BOM and CRLF.JSON": TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
    "powershell.json": TEXT.encode("utf-16"),
    "results.json.gz": gzip.compress(TEXT.encode()),
    "artifact.zip": zipped({"a/R.JSON": TEXT, "report.html": "", "__MACOSX/._R.JSON": ""}),
    "results.tgz": tarred(),
}
NEGATIVE_PROFILE = {"unit": "ns", "kernels": [{"name": "k", "layers": [], "cost": -1}]}
BAD = {
    "is empty": b" \n",
    "truncated": TEXT[:500].encode(),
    "can't be unpacked": gzip.compress(TEXT.encode())[:-20],
    "holds no .json file": zipped({"a.txt": "", "b.txt": ""}),
    "isn't text in UTF-8": b'{"format_version": "\xe9"}',
    "format version 2": b'{"format_version": 2}',
    "holds no results": b'{"format_version": 1, "results": []}',
    "nested": b'{"format_version": 1, "x": ' + b"[" * 100_000,
    "malformed": TEXT.replace("2091570", "NaN").encode(),
    "out of range": TEXT.replace("2091570", "1e999").encode(),
    "has a latency of -1": TEXT.replace("2091570", "-1").encode(),
    "has a latency of 0": TEXT.replace("2091570", "0").encode(),
    r"got `str` - at `\$.results\[0\].metrics": TEXT.replace("2091570", '"2 ms"').encode(),
    "missing required field `status`": edited(lambda result: result.pop("status")),
    "has no metrics": edited(lambda result: result.pop("metrics")),
    "don't pair": edited(lambda result: result.update(peer=peer_with([1], result))),
    "latency for its peer": edited(lambda result: result.update(peer=peer_with([0] * 10, result))),
    "cost in its profile": edited(lambda result: result.update(profile=NEGATIVE_PROFILE)),
    "its check failed": edited(lambda result: result["check"].update(verdict="failed")),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it(tmp_path, name):
    (tmp_path / name).write_bytes(SAVED[name])
    assert read_results(tmp_path / name) == read_results(SAMPLE)


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_file_is_named_with_the_cause(tmp_path, cause):
    (tmp_path / "bad.json").write_bytes(BAD[cause])
    with pytest.raises(UserError, match=f"bad.json .*{cause}"):
        read_results(tmp_path / "bad.json")


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(reading.MAX_TEXT_BYTES + 1)
    with pytest.raises(UserError, match="larger than 1 GiB"):
        read_results(tmp_path / "huge.json")


def test_no_edit_gives_a_traceback(tmp_path):
    values = [None, 0, -1, 10**30, 1e300, 1e-320, "", "ns", [], [0], {}, True]

    @given(st.data())
    def edit_and_use(data):
        contents = holder = json.loads(TEXT)
        while True:
            key = data.draw(
                st.sampled_from([*holder] if isinstance(holder, dict) else range(len(holder)))
            )
            if not (
                isinstance(holder[key], dict | list)
                and holder[key]
                and data.draw(st.integers(0, 9))
            ):
                break
            holder = holder[key]
        holder[key] = data.draw(st.sampled_from(values))
        (file := tmp_path / "edited.json").write_text(json.dumps(contents))
        try:
            status = call(compare, file, SAMPLE, "--format=json", "--output", tmp_path / "out")
            worst = json.loads((tmp_path / "out").read_bytes())["benchmarks"][0]["verdict"]
            assert status == (worst in ("failed", "regressed", "missing"))
            assert call(report, file, "--base", SAMPLE, "--output", tmp_path / "out") == 0
        except UserError as error:
            assert "edited.json" in error.cause  # noqa: PT017

    edit_and_use()


def test_an_input_is_never_overwritten(tmp_path):
    (file := tmp_path / "mine").write_text(TEXT)
    for command in [
        (report, file),
        (compare, SAMPLE, file),
        (history, "export", "--format=csv", "--store", file),
    ]:
        with pytest.raises(UserError, match="is an input"):
            call(*command, "--output", file)
    assert file.read_text() == TEXT


def test_bad_input_exits_with_2_and_keeps_the_old_output(tmp_path):
    (output := tmp_path / "report.html").write_text("old")
    complaint = bench("report", SAMPLE, "absent.json", "--output", output, status=2).stderr
    assert complaint.startswith("bench report: absent.json doesn't exist.")
    assert output.read_text() == "old"
