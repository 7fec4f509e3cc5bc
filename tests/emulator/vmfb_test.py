import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from iree_bench.base.errors import UserError
from iree_bench.emulator import isa, vmfb
from iree_bench.tables.architectures import vector_length
from tests.support.emulated import ADD_1365, PARTS, Emulated

STUB = (PARTS / "stub.so").read_bytes()


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return Emulated(tmp_path_factory.mktemp("module"), ADD_1365, "riscv32").files.vmfb


def test_it_finds_the_elf_that_the_zip_directory_lists(built):
    module = vmfb.Module(data := built.read_bytes())
    found = [data[each.offset : each.offset + each.size] for each in module.executables]
    with zipfile.ZipFile(built) as archive:
        listed = [archive.read(name) for name in archive.namelist() if name.endswith(".so")]
    assert (module.architecture, found) == ("riscv32", listed)


def test_the_extensions_include_those_that_are_implied(built):
    extensions = isa.riscv_extensions(built.read_bytes())
    assert {"i", "m", "a", "f", "zicsr", "zve32f", "zve32x", "zvl512b"} <= extensions
    assert not {"c", "d", "v"} & extensions
    assert vector_length(extensions) == 512


def test_every_truncation_of_what_it_reads_is_refused(built):
    data = built.read_bytes()
    (executable,) = vmfb.Module(data).executables
    for length in range(executable.offset + executable.size):
        with pytest.raises(UserError):
            vmfb.Module(data[:length])


def test_it_survives_mutation(built):
    data = built.read_bytes()
    flatbuffer = st.integers(0, vmfb.Module(data).executables[0].offset + 8)

    @settings(max_examples=2000)
    @given(st.dictionaries(flatbuffer, st.integers(0, 255), min_size=1, max_size=30))
    def mutate(changes):
        changed = bytearray(data)
        for position, value in changes.items():
            changed[position] = value
        try:
            module = vmfb.Module(bytes(changed))
        except UserError:
            return
        assert all(changed.startswith(b"\x7fELF", each.offset) for each in module.executables)
        assert len(module.for_host(STUB)) >= len(data) + len(module.executables) * len(STUB)

    mutate()


def test_a_module_without_its_zip_wrapping_is_refused(tmp_path):
    model = Emulated(tmp_path, ADD_1365, "riscv64", ["--iree-vm-emit-polyglot-zip=false"])
    with pytest.raises(UserError, match="polyglot-zip=false"):
        vmfb.Module(model.files.vmfb.read_bytes())
