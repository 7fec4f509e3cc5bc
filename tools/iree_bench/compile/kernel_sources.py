"""Has the compiler write each kernel's source, and gives it repaired ones in their place.

The repairs edit generic text, which changes least between the compiler's releases.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from iree_bench.compile import narrow_extrema, sliced_gathers, unread_terms
from iree_bench.compile.layers import unescaped

_REPAIRS = {
    sliced_gathers.DESCRIPTION: sliced_gathers.repaired,
    unread_terms.DESCRIPTION: unread_terms.repaired,
    narrow_extrema.DESCRIPTION: narrow_extrema.repaired,
}
_PASS = "iree-hal-configure-executables"
_SUBSTITUTE = "--iree-hal-substitute-executable-source="
_NOTE = re.compile(r"^(NOTE|WARNING): .*substitut.*", re.MULTILINE)
_EXECUTABLE = re.compile(r'"hal\.executable"\(\) .*sym_name = "(.+?)"')


def dump_flags(folder: Path) -> list[str]:
    """They write each kernel's source. IREE's own flag for that would change the module."""
    options = f"ir-before={_PASS}", f"ir-tree-dir={folder}/sources", "op-generic", "debuginfo"
    return [f"--mlir-print-{option}" for option in options]


def repair(folder: Path, *, of_constants: bool) -> tuple[list[str], list[str]]:
    """Returns the flags that make the compiler use the repaired sources, and what was repaired.

    `of_constants` chooses the kernels with which the compiler evaluates constants, or the rest.
    """
    flags, made = [], set()
    for file in sorted(folder.glob(f"sources/**/*{_PASS}.mlir")):
        if file.parent.name.startswith("hal_executable_jit_eval") != of_constants:
            continue
        source = original = file.read_text()
        for description, edit in _REPAIRS.items():
            if (edited := edit(source)) != source:
                made.add(description)
                source = edited
        if source != original:
            file.write_text(source)
            name = unescaped(_EXECUTABLE.findall(source)[0])
            flags.append(f"{_SUBSTITUTE}{name}={file}")
    return flags, sorted(made)


def without_notes(stderr: str, own_flags: Sequence[str]) -> str:
    """The compiler remarks on each substitution, which the result lists as a repair already."""
    is_ours = any(flag.startswith(_SUBSTITUTE) for flag in own_flags)
    return _NOTE.sub("", stderr) if is_ours else stderr
