"""Accuracy on scikit-learn's digits, however the data is saved and wherever the model runs."""

import gzip
import os
import random
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from iree_bench.base import process
from iree_bench.base.errors import UserError
from iree_bench.check.dataset import Dataset
from iree_bench.formats.mlir.model import MlirModel
from iree_bench.formats.tflite.model import TfliteModel
from iree_bench.reference.dataset import write_dataset
from operators.tflite_builder import Builder
from tests.support.emulated import Emulated
from tests.support.libraries import Library, medians
from tests.support.pipeline import Pipeline

(TABLE,) = Path(os.environ["TEST_SRCDIR"]).glob(
    "*/tools/locks/digits/*/sklearn/datasets/data/digits.csv.gz"
)
ROWS = np.loadtxt(TABLE, delimiter=",")
TRAINING, HELD_OUT = ROWS[:790], ROWS[790:]
PIXELS, LABELS = HELD_OUT[:, :64], HELD_OUT[:, 64].astype(int)
WEIGHTS = np.linalg.solve(
    TRAINING[:, :64].T @ TRAINING[:, :64] + 100 * np.eye(64),
    TRAINING[:, :64].T @ np.eye(10)[TRAINING[:, 64].astype(int)],
)
SCALE, ZERO_POINT = 0.125, -128
QUANTIZED = (PIXELS / SCALE + ZERO_POINT).astype(np.int8)
FEW = 12


def tflite():
    b, step = Builder(), np.abs(WEIGHTS).max() / 127
    x = b.tensor("pixels", [1, 64], "int8", SCALE, ZERO_POINT)
    weights = b.tensor("w", [10, 64], "int8", step, data=np.round(WEIGHTS.T / step))
    bias = b.tensor("b", [10], "int32", step * SCALE, data=np.zeros(10))
    y = b.tensor("scores", [1, 10], "int8", 1 / 100)
    b.operator(
        schema.BuiltinOperator.FULLY_CONNECTED,
        [x, weights, bias],
        y,
        schema.FullyConnectedOptionsT(),
    )
    return b.export([x], [y])


def mlir(weights):
    right, result = (f"tensor<{rows}x{weights.shape[1]}xf32>" for rows in (64, 1))
    return f"""module @named {{ func.func @f(%x: tensor<1x64xf32>) -> {result} {{
      %w = stablehlo.constant dense<"0x{weights.astype("<f4").tobytes().hex()}"> : {right}
      %y = stablehlo.dot %x, %w : (tensor<1x64xf32>, {right}) -> {result}
      return %y : {result}
    }} }}"""


def literts_own_accuracy():
    kernels = OpResolverType.BUILTIN_REF
    interpreter = Interpreter(model_content=tflite(), experimental_op_resolver_type=kernels)
    interpreter.allocate_tensors()
    right = 0
    for sample, label in zip(QUANTIZED, LABELS, strict=True):
        interpreter.set_tensor(0, sample[np.newaxis])
        interpreter.invoke()
        right += interpreter.get_tensor(3).argmax() == label
    return right / len(LABELS)


def test_a_library_has_the_frameworks_accuracy(tmp_path):
    built = Library(TfliteModel, tmp_path, tflite()).build("cortex_m4", "speed")
    found = medians(built.emulate(**built.with_dataset(PIXELS, LABELS)))
    assert 0.8 < found["reference_accuracy"] == literts_own_accuracy() < 1
    assert (found["accuracy"], found["agreement"]) == (found["reference_accuracy"], 1)


def test_a_module_on_hardware_takes_few_processes_and_has_a_minimum(tmp_path, monkeypatch):
    started, start = [], process.subprocess.Popen

    def counted(command, **settings):
        started.append(command)
        return start(command, **settings)

    pipeline = Pipeline(MlirModel, tmp_path, mlir(WEIGHTS)).compile().refer()
    monkeypatch.setattr(process.subprocess, "Popen", counted)
    result = pipeline.benchmark(budgets={"accuracy": 0.99}, **pipeline.with_dataset(PIXELS, LABELS))
    assert len(LABELS) > 1000
    assert sum("iree-run-module" in str(each) for each in started) < 30
    found = medians(result)
    assert found["accuracy"] == np.mean((PIXELS @ WEIGHTS).argmax(axis=1) == LABELS)
    assert found["agreement"] == 1
    assert "under its budget of 0.99" in result.reason


def test_an_emulated_module_with_one_score_and_other_weights(tmp_path):
    is_zero = (LABELS == 0).astype(int)
    emulated = Emulated(
        tmp_path, mlir(WEIGHTS[:, :1] - WEIGHTS[:, 1:].mean() - 0.0013), "riscv64_scalar"
    )
    settings = emulated.with_dataset(PIXELS, is_zero)
    # As if the framework had answered differently for some samples.
    dataset = Dataset.read(settings["work"].dataset)
    right = np.mean(np.array(dataset.reference) == is_zero)
    dataset.reference[:10] = [1 - each for each in dataset.reference[:10]]
    dataset.write(settings["work"].dataset)
    found = emulated.counts(**settings)
    assert (dataset.threshold, found["accuracy"]) == (0, right)
    assert right > 0.95
    assert found["agreement"] == 1 - 10 / len(LABELS)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return Pipeline(TfliteModel, tmp_path_factory.mktemp("model"), tflite()).model


def read(model, folder, samples, labels, column=None):
    model.scratch = Path(tempfile.mkdtemp(dir=folder))
    write_dataset(model, samples, labels, output := model.scratch / "dataset", iter, column)
    dataset = Dataset.read(output)
    return [*dataset.samples(output)], dataset.labels


def saved(folder, name, contents):
    (path := folder / name).parent.mkdir(exist_ok=True)
    with path.open("wb") as file:
        if isinstance(contents, dict):
            np.savez(file, **contents)
        elif isinstance(contents, np.ndarray):
            np.save(file, contents)
        else:
            file.write(contents.encode() if isinstance(contents, str) else contents)
    return path


def each_file(folder, suffix, change):
    names = (f"samples/my digit {number}{suffix}" for number in range(FEW))
    return sorted(saved(folder, name, change(at)) for at, name in enumerate(names))


def table(row, header="", newline="\n"):
    return newline.join([header, *(row.format(at, LABELS[at]) for at in range(FEW)), ""]).lstrip()


SAMPLES = {
    "stacked": lambda f: [saved(f, "x.npy", QUANTIZED[:FEW])],
    "stacked floats with a batch": lambda f: [saved(f, "X.NPY", PIXELS[:FEW, np.newaxis])],
    "npz with more": lambda f: [saved(f, "x.npz", {"a": LABELS, "b": PIXELS[:FEW]})],
    "two stacks": lambda f: [saved(f, f"{n}.npy", PIXELS[n : n + 6]) for n in (0, 6)],
    "npy files": lambda f: each_file(f, ".npy", lambda at: PIXELS[at]),
    "raw files": lambda f: [
        *each_file(f, ".BIN", lambda at: QUANTIZED[at].tobytes()),
        saved(f, "samples/README", "Digits"),
    ],
    "raw floats": lambda f: each_file(f, ".bin", lambda at: PIXELS[at].astype("f").tobytes()),
    "archive": lambda f: (
        each_file(f, ".bin", lambda at: QUANTIZED[at].tobytes())
        and [Path(shutil.make_archive(f / "all", "gztar", f, "samples"))]
    ),
    "zip with no folder": lambda f: (
        each_file(f, ".npy", lambda at: PIXELS[at])
        and [Path(shutil.make_archive(f / "all", "zip", f / "samples"))]
    ),
    "npz called zip": lambda f: [saved(f, "x.zip", {"a": LABELS, "b": PIXELS[:FEW]})],
}
LABEL_FILES = {
    "y.npy": LABELS[:FEW],
    "one_hot.npy": np.eye(10)[LABELS[:FEW]],
    "both.npz": {"images": PIXELS[:FEW], "y_test": LABELS[:FEW, np.newaxis]},
    "column.txt": table("{1}"),
    "excel.csv": "\ufeff" + table("{1};my digit {0}.bin", "Label;File", "\r\n"),
    "mlperf.csv": "\n".join(reversed(table("my digit {0}.bin,10,{1}").splitlines())),
    "stems.tsv.gz": gzip.compress(table("samples\\my digit {0}\t{1}", "name\tdigit").encode()),
}
EXPECTED = [each.tobytes() for each in QUANTIZED[:FEW]], LABELS[:FEW].tolist()


@pytest.mark.parametrize("form", SAMPLES)
def test_samples_as_people_have_them(model, tmp_path, form):
    labels = saved(tmp_path, "y.npy", LABELS[:FEW])
    assert read(model, tmp_path, SAMPLES[form](tmp_path), labels) == EXPECTED


@pytest.mark.parametrize("name", LABEL_FILES)
def test_labels_as_people_have_them(model, tmp_path, name):
    labels = saved(tmp_path, name, LABEL_FILES[name])
    found = read(model, tmp_path, SAMPLES["raw floats"](tmp_path), labels)
    assert sorted(zip(*found, strict=True)) == sorted(zip(*EXPECTED, strict=True))


SHUFFLED = [10, 9, 5, 0, 11, 2, 7, 1, 4, 8, 3, 6]


def shuffled(header, row, newline="\n"):
    """A table for the files 0.npy to 11.npy, with its rows in another order."""

    def line(place, at):
        hot = np.eye(10, dtype=int)[LABELS[at]]
        return row.format(
            at=at,
            label=LABELS[at],
            place=place,
            fold=at % 3,
            hot=",".join(map(str, hot)),
            truths=",".join(map(str, hot == 1)),
        )

    return newline.join([header, *(line(*each) for each in enumerate(SHUFFLED)), ""])


def read_numbered(model, folder, labels, column=None, name="{}.npy"):
    paths = [saved(folder, "clips/" + name.format(at), PIXELS[at]) for at in range(FEW)]
    found = read(model, folder, paths, saved(folder, "labels.csv", labels), column)
    return sorted(zip(*found, strict=True))


PAIRS = sorted(zip(*EXPECTED, strict=True))


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("id,label", "{at},{label}"),
        ("", "{at},{label}"),
        ("", "{label} {at:03}"),
        (",id,digit", "{place},{at},{label}"),
        (",file,label", "{place},{at}.wav,{label}"),
        ("filename,q,r,s,t,u,v,w,x,y,z", "{at}.npy,{hot}"),
        ("id,0,1,2,3,4,5,6,7,8,9", "{at},{truths}"),
        ("file,ClassId,fold", "{at}.npy,{label},{fold}"),
        ("file,x,y,class", "{at}.npy,{place},{fold},{label}"),
        ("file,fold,classID,class", "{at}.npy,{fold},{label},digit"),
        ("file;label", "{at}.npy;{label},0"),
        ("", "{at}.npy;{label},0"),
        ("", "{at}.npy {label},0"),
        ("file,label", '{at}.npy,"{label},00"'),
        ("sep=;\nfile;label", "{at}.npy;{label}"),
        ("Test set; held out, 2024\n\nfile,label", "{at}.npy,{label}"),
        ("Labels,,\nrecording,digit,", "{at}.npy,{label},"),
        ("Labels", "{at}.npy,{label}"),
    ],
)
def test_a_table_that_has_one_reading(model, tmp_path, header, row):
    assert read_numbered(model, tmp_path, shuffled(header, row)) == PAIRS


def test_a_number_finds_the_file_that_has_it_in_its_name(model, tmp_path):
    labels = shuffled("id,label", "{at},{label}")
    assert read_numbered(model, tmp_path, labels, name="clip_{:03}.npy") == PAIRS


def test_names_beside_the_labels_in_a_npz(model, tmp_path):
    labels = {"files": np.array([f"{at}.npy" for at in SHUFFLED]), "digit": LABELS[SHUFFLED]}
    assert read_numbered(model, tmp_path, labels) == PAIRS
    labels["fold"] = np.zeros(FEW)
    with pytest.raises(UserError, match="holds files, digit, fold.\nSet dataset_label_column"):
        read_numbered(model, tmp_path, labels)
    assert read_numbered(model, tmp_path, labels, "digit") == PAIRS


@pytest.mark.parametrize(
    "labels", [table("{1},0", "label"), table("{0},{1}", ",0"), table("{1},test", "label,split")]
)
@pytest.mark.parametrize("form", ["stacked", "npy files"])
def test_a_table_in_the_order_of_the_samples(model, tmp_path, form, labels):
    samples = SAMPLES[form](tmp_path)
    assert read(model, tmp_path, samples, saved(tmp_path, "y.csv", labels)) == EXPECTED


@pytest.mark.parametrize(
    ("header", "row", "listed", "column"),
    [
        (
            "file,digit,fold",
            "{at}.npy,{label},{fold}",
            r'"file" .*"digit" .*"fold" \(1, 0',
            "digit",
        ),
        ("file,label,target", "{at}.npy,{label},{fold}", '"label" .*"target"', "label"),
        ("file,x,y", "{at}.npy,{label},{fold}", '"x" .*"y"', -2),
        ("file,speaker,digit", "{at}.npy,a{fold},{label}", '"speaker" .*"digit"', 2),
        ("", "{at}.npy,{label},0", r"0 \(10.npy.* 2 \(0, 0, 0", 1),
    ],
)
def test_an_unclear_table_needs_its_column(model, tmp_path, header, row, listed, column):
    with pytest.raises(UserError, match=f"columns .*{listed}.*\nSet dataset_label_column"):
        read_numbered(model, tmp_path, shuffled(header, row))
    assert read_numbered(model, tmp_path, shuffled(header, row), column) == PAIRS
    with pytest.raises(UserError, match=f"is 'other', and labels.csv has the columns .*{listed}"):
        read_numbered(model, tmp_path, shuffled(header, row), "other")


def test_any_table_is_read_rightly_or_refused(model, tmp_path):
    others = [
        ("fold", "{fold}"),
        ("x", "{fold}.5"),
        ("", "{place}"),
        ("split", "test"),
        ("count", "10"),
        ("speaker", "s{fold}"),
    ]
    rng, accepted = random.Random(0), 0
    for _ in range(150):
        columns = [
            (rng.choice(["id", "file", "recording"]), rng.choice(["{at}", "{at}.npy"])),
            (rng.choice(["label", "Class ID", "digit"]), rng.choice(["{label}", "{label}.0"])),
            *rng.sample(others, rng.randrange(3)),
        ]
        rng.shuffle(columns)
        header, row = map(rng.choice(",;\t").join, zip(*columns, strict=True))
        top = rng.choice(["", "Held out, by us\n"]) + rng.choice([header, header, ""])
        labels = shuffled(top, row, rng.choice(["\n", "\r\n"]))
        try:
            found = read_numbered(model, tmp_path, labels)
        except UserError:
            continue
        assert found == PAIRS, labels
        accepted += 1
    assert accepted > 75


@pytest.mark.parametrize(
    ("samples", "labels", "message"),
    [
        (PIXELS[:5], LABELS[:4], "labels has 4 labels, and x.npy has 5 samples"),
        (PIXELS[:5].reshape(5, 8, 8), LABELS[:5], r"x.npy has samples of shape \(8, 8\).*pixels"),
        (
            PIXELS[:2],
            np.array([3, 10]),
            "sample 1 the label 10, and the model's classes are 0 to 9",
        ),
        (PIXELS[:2], np.array([0.5, 1]), "the label 0.5"),
        (PIXELS[:2], np.array(["cat", "dog"]), "Give each class as its number"),
        (PIXELS[:2], "file,label\na.bin,cat\nb.bin,dog", "the row a.bin,cat"),
        (np.full((2, 64), 200, np.uint8), LABELS[:2], "x.npy holds 200, which doesn't fit pixels"),
        (np.full((2, 64), np.nan), LABELS[:2], "x.npy holds NaN"),
        ({"train": PIXELS[:2], "test": PIXELS[:2]}, LABELS[:2], r"holds train \(2, 64\), test"),
        (PIXELS[:FEW], shuffled("id,label", "{at},{label}"), "numbers the samples out of order"),
        ("raw floats", shuffled("id,label", "{at}00,{label}"), "numbers the samples out of order"),
        (PIXELS[:FEW], table("{1},0"), "unclear which has the labels"),
        (PIXELS[:2], "file,label\n", "has no labels"),
        (PIXELS[:3], "a,1\nb\nc,1", "the row b, whose number of cells is 1"),
        ("raw floats", table("my digit {0}.bin,{1}") + "other.bin,1", "names other.bin"),
        ("raw floats", "my digit 0.bin,1\nmy digit 1.bin,1", "no row, or several, for my digit 2"),
    ],
)
def test_a_mismatch_is_refused_by_name(model, tmp_path, samples, labels, message):
    is_form = isinstance(samples, str)
    paths = SAMPLES[samples](tmp_path) if is_form else [saved(tmp_path, "x.npy", samples)]
    with pytest.raises(UserError, match=message):
        read(model, tmp_path, paths, saved(tmp_path, "labels", labels))


def test_a_raw_file_of_the_wrong_size_is_refused(model, tmp_path):
    paths = [saved(tmp_path, "a.bin", bytes(63))]
    with pytest.raises(UserError, match="a.bin has 63 bytes, and a sample for pixels .* has 64"):
        read(model, tmp_path, paths, saved(tmp_path, "y.csv", "1"))
