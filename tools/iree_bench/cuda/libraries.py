"""Makes the folder from which the stand-in for NVIDIA's driver loads a module's kernels."""

import platform
import sys
import tempfile
import zlib
from pathlib import Path

from iree_bench.base import files, process
from iree_bench.base.errors import UserError
from iree_bench.contracts.faults import Fault
from iree_bench.contracts.gpu import TRANSLATION_FILE, Translation
from iree_bench.cuda import ptx, statements, translation
from iree_bench.runtime import gpu_code
from iree_bench.tables.gpus import max_shared_bytes

_HEADERS = Path(__file__).parents[2] / "emulator/cuda"
# Both have fused multiply-adds and float16 conversions, without which it would be far slower.
_CPUS = {"x86_64": "x86_64_v3", "aarch64": "generic"}
# The runtime's process has the C library already.
_OPTIONS = "-std=gnu23 -O1 -s -w -shared -fPIC -nostdlib -fno-sanitize=all -fno-stack-protector"
_AS_PTX_DOES = "-ffp-contract=off -fno-math-errno -fno-strict-aliasing -fwrapv"
# Otherwise LLVM moves work past each later access's check, and spills all that the work reads.
_FASTER = (
    "-mllvm -instcombine-code-sinking=false -mllvm -disable-machine-sink"
    " -fomit-frame-pointer -fno-slp-vectorize -fno-unroll-loops"
)


def compile_ptx(text: str, folder: Path) -> set[str]:
    """Returns its approximate instructions."""
    module, machine = ptx.parse(text), platform.machine()
    source = translation.translate(module, max_shared_bytes(gpu_code.target_of(text)))
    library = folder.absolute() / f"{zlib.adler32(text.encode())}.so"
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "kernels.c").write_text(source)
        Path(scratch, "cuda").symlink_to(_HEADERS.absolute())  # An error then has no long path.
        compiler = [sys.executable, "-m", "ziglang", "cc", "-I.", "kernels.c"]
        target = ["-target", f"{machine}-linux-gnu.2.28", f"-mcpu={_CPUS[machine]}"]
        process.run(
            [*compiler, *target, *f"{_OPTIONS} {_AS_PTX_DOES} {_FASTER}".split(), "-o", library],
            cwd=Path(scratch),
            name="The C compiler",
            remedy="The emulator's translation of the PTX is at fault. Run the module on a GPU.",
            environment={"ZIG_GLOBAL_CACHE_DIR": scratch, "ZIG_LOCAL_CACHE_DIR": scratch},
        )
    used = {opcode for each in module.functions for opcode in translation.opcodes(each)}
    return {*filter(statements.is_approximate, used)}


def write(vmfb: Path, folder: Path) -> None:
    """PTX that can't be translated fails the benchmarks that would run it, and not the build."""
    folder.mkdir(exist_ok=True)
    try:
        images = {each.ptx: None for each in gpu_code.cuda_images(vmfb)}
        found = Translation(sorted({x for text in images for x in compile_ptx(text, folder)}))
    except UserError as error:
        found = Translation(fault=Fault.of(error))
    files.write_json(folder / TRANSLATION_FILE, found)
