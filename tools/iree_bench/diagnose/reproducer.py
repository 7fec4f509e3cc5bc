"""Writes a folder that shows a fault with nothing but IREE's own tools."""

import contextlib
import platform
import re
import shlex
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from iree_bench.base import arrays, files, process
from iree_bench.base.errors import UserError
from iree_bench.base.signature import ELEMENTS
from iree_bench.check import manifest
from iree_bench.compile.compiler import compiler_version
from iree_bench.contracts.diagnosis import Subject
from iree_bench.contracts.model import Metadata
from iree_bench.contracts.running import Emulator, OnHardware, Run
from iree_bench.contracts.workload import Generation
from iree_bench.diagnose.attempts import Failure
from iree_bench.harness import generation
from iree_bench.runtime import callers
from iree_bench.runtime.commands import Invocation

REPORT = "report.md"
_SCRIPT = "reproduce.sh"

# IREE's wheels depend on numpy and ml_dtypes. Its own comparison has no relative tolerance.
_COMPARE = """\
compare() {
  python3 -c '
import sys, numpy
name, dtype, atol, rtol = sys.argv[1:]
if not hasattr(numpy, dtype):
    import ml_dtypes
actual, expected = (numpy.fromfile(f"{side}{name}.bin", dtype) for side in ("output", "expected"))
wide = actual.astype(float), expected.astype(float)
numpy.testing.assert_allclose(*wide, atol=float(atol), rtol=float(rtol), err_msg=f"Output {name}")
' "$@"
}"""


def _command(words: Sequence[str]) -> str:
    return " \\\n  ".join(map(shlex.quote, words))


def _write_mlir(iree_opt: Path, mlir: Path, folder: Path) -> str:
    """As text, if IREE can read it. Returns the file's name."""
    try:
        process.run(
            [iree_opt, mlir, "--mlir-print-debuginfo", "-o", folder / "model.mlir"], remedy=""
        )
    except process.ToolError:
        return shutil.copyfile(mlir, folder / "model.mlirbc").name
    return "model.mlir"


def _running(run: Run, metadata: Metadata, failure: Failure, folder: Path) -> Iterator[str]:
    """Copies the failing case's files, and gives the commands that use them."""
    reference, module = manifest.Reference.read(run.reference), run.module
    case, inputs = reference.cases[failure.case], []
    for i, tensor in enumerate(case.inputs):
        shutil.copyfile(
            manifest.input_file(run.reference, failure.case, i), folder / f"input{i}.bin"
        )
        inputs.append(f"{tensor.type}=@input{i}.bin")
    outputs = [Path(f"output{i}.bin") for i in range(len(case.outputs))]
    archives = [
        (scope, Path(shutil.copyfile(path, folder / f"parameters{i}{path.suffix}").name))
        for i, (scope, path) in enumerate(metadata.scoped(module.parameters))
    ]
    settings = metadata.signature.function, inputs, module.driver, module.threads, module.flags
    invocation = Invocation(Path("model.vmfb"), *settings, parameters=archives)
    if isinstance(work := run.work, Generation):
        tokens = arrays.read_raw(folder / "input0.bin", case.inputs[0].type)
        invocation = generation.checked(invocation, Path("caller.vmfb"), tokens, work)
        outputs *= work.new_tokens
        (folder / "caller.mlir").write_text(generation.caller_source(callers.DEFAULT_MODULE, work))
        yield _command(["iree-compile", "caller.mlir", *callers.FLAGS, "-o=caller.vmfb"])
    is_remote = isinstance(run.place, OnHardware) and run.place.settings.kind != "host"
    if is_remote or isinstance(run.place, Emulator):
        yield "# Set RUN_MODULE to a command that runs iree-run-module on the device or in QEMU."
    yield "${RUN_MODULE:-iree-run-module} " + _command(invocation.run_command(Path(), outputs)[1:])
    yield _COMPARE
    is_on_average = failure.check and failure.check.mismatches[0].is_on_average
    for i, tensor in enumerate(case.outputs):
        shutil.copyfile(
            manifest.output_file(run.reference, failure.case, i), folder / f"expected{i}.bin"
        )
        output = failure.check.outputs[i] if failure.check else None
        allowed = output.tolerance if output else reference.tolerances[i]
        if case.is_wide:
            allowed = reference.wide_tolerances[i]
        # An output can fail on the mean of its errors, though each is within the tolerance.
        is_biased = output and not output.passed and is_on_average
        atol = (
            min(allowed.rms or 0, allowed.bias or allowed.atol) / 2 if is_biased else allowed.atol
        )
        yield f"compare {i} {ELEMENTS[tensor.type.element]} {atol!r} {allowed.rtol!r}"


def _fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text}\n{fence}"


def _report(
    subject: Subject,
    metadata: Metadata,
    failure: Failure,
    findings: Sequence[str],
    flags: Sequence[str],
) -> str:
    compiler = compiler_version(subject.module.compiler)
    release = re.split("rc| ", compiler)[0]  # A release reports the candidate that it was.
    wheels = f"iree-base-compiler=={release} iree-base-runtime=={subject.runtime_version}"
    versions = {
        "Compiler": compiler,
        "Runtime": subject.runtime_version,
        "Importer": metadata.importer,
        "Host": f"{platform.system()} {platform.machine()}",
        "Flags": shlex.join(flags),
    }
    versions |= {"Reference": str(failure.check.reference)} if failure.check else {}
    versions |= {"Changed at import": "; ".join(metadata.repairs)} if metadata.repairs else {}
    sections = [
        f"# This model {failure.stage.value}",
        _fenced("\n".join([*findings, "", failure.fault.cause])),
        "## Steps to reproduce",
        _fenced(f"python3 -m venv venv && . venv/bin/activate\npip install {wheels}\nsh {_SCRIPT}"),
        "## Versions",
        _fenced("\n".join(f"{name}: {value}" for name, value in versions.items())),
    ]
    return "\n\n".join(sections) + "\n"


def check_folder(folder: Path) -> None:
    """An earlier reproducer may be replaced, and nothing else."""
    is_ours = (folder / REPORT).exists() and (folder / _SCRIPT).exists()
    if folder.exists() and not (folder.is_dir() and (is_ours or not any(folder.iterdir()))):
        raise UserError(f"{folder} exists, and isn't an empty folder.", "Give another --output.")
    if not folder.absolute().parent.is_dir():
        raise UserError(f"The folder {folder.parent} doesn't exist.", "Give another --output.")


def write(
    folder: Path,
    subject: Subject,
    sources: Sequence[Path],
    run: Run | None,
    failure: Failure,
    findings: Sequence[str],
) -> None:
    """`sources` are the files of the cut model that failed."""
    assert failure.compiled
    metadata = files.read_json(failure.compiled.metadata, Metadata)
    with tempfile.TemporaryDirectory(dir=folder.absolute().parent) as scratch:
        (partial := Path(scratch, "reproducer")).mkdir()
        for path in sources:
            shutil.copyfile(path, partial / path.name)
        mlir = _write_mlir(subject.iree_opt, failure.compiled.mlir, partial)
        flags = metadata.flags_with(failure.compiled.flags)
        lines = [
            "#!/bin/sh",
            "# Fails for as long as IREE has the fault.",
            "set -e",
            'cd "$(dirname "$0")"',
        ]
        lines.append(_command(["iree-compile", mlir, *flags, "-o=model.vmfb"]))
        if run:
            lines += _running(run, metadata, failure, partial)
        (partial / _SCRIPT).write_text("\n".join([*lines, "echo 'The fault did not show.'", ""]))
        (partial / _SCRIPT).chmod(0o755)
        (partial / REPORT).write_text(_report(subject, metadata, failure, findings, flags))
        # Whatever else the user has put beside an earlier reproducer stays.
        with contextlib.suppress(FileNotFoundError):
            for old in folder.iterdir():
                if re.fullmatch(
                    r"(model|caller|parameters\d+)\.\w+|(input|output|expected)\d+\.bin", old.name
                ):
                    old.unlink()
        folder.mkdir(exist_ok=True)
        for path in partial.iterdir():
            path.replace(folder / path.name)
