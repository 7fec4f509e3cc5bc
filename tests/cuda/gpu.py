"""Runs kernels that a test wrote in PTX, through the driver's own API and without IREE."""

import ctypes
import os
import subprocess
from pathlib import Path

import numpy as np

from iree_bench.cuda import libraries

DRIVER = Path("tools/emulator/cuda/libcuda.so")
PTXAS = Path("tools/locks/ptxas/ptxas")
HEADER = ".version 8.0\n.target sm_90\n.address_size 64\n"
_REGISTERS = ".reg .pred %p<9>; .reg .b16 %h<9>; .reg .b32 %r<20>; .reg .b64 %d<9>;"


def kernel(name, body):
    """Each thread has eight words of 64 bits at %own, in the one buffer, which starts at %all."""
    return f""".visible .entry {name}(.param .u64 buffer) {{
  {_REGISTERS} .reg .b32 %i; .reg .b64 %all, %own;
  ld.param.u64 %all, [buffer];
  mov.u32 %i, %tid.x;
  mad.wide.u32 %own, %i, 64, %all;
  {body}
  ret;
}}
"""


class Gpu:
    def __init__(self, folder, text):
        self.text, self.trace = HEADER + text, folder / "trace"
        libraries.compile_ptx(self.text, folder)
        ctypes.CDLL("libm.so.6", ctypes.RTLD_GLOBAL)  # As IREE's runtime has it.
        self._driver, self._module = ctypes.CDLL(str(DRIVER.absolute())), ctypes.c_void_p()
        os.environ["EMULATOR_KERNELS"] = str(folder)
        self._driver.cuModuleLoadDataEx(ctypes.byref(self._module), self.text.encode(), 0, 0, 0)

    def complaint_of_ptxas(self):
        (source := self.trace.with_name("module.ptx")).write_text(self.text)
        command = [PTXAS, "-arch=sm_90", "-O0", "-o", os.devnull, source]
        return subprocess.run(command, capture_output=True, text=True).stderr[:2000]

    def launch(self, name, words, grid=(1, 1, 1), block=None, shared=0):
        """`words` has a row for each thread. Returns them as the kernel leaves them."""
        padded = np.zeros((len(words), 8), np.uint64)
        padded[:, : words.shape[1]] = words
        self.trace.write_text("")
        os.environ["EMULATOR_TRACE"] = str(self.trace)
        function, start = ctypes.c_void_p(), ctypes.c_void_p(padded.ctypes.data)
        self._driver.cuModuleGetFunction(ctypes.byref(function), self._module, name.encode())
        self._driver.cuMemHostRegister(start, ctypes.c_size_t(padded.nbytes), 0)
        parameters = ctypes.pointer(ctypes.pointer(start))
        block = block or (len(words), 1, 1)
        self._driver.cuLaunchKernel(function, *grid, *block, shared, None, parameters, None)
        self._driver.cuMemHostUnregister(start)
        return padded

    def counts(self):
        """The instructions and the bytes of the last launch."""
        return tuple(map(int, self.trace.read_text().split("\t")[2:4]))

    def fault(self, name, threads=64, **settings):
        """A fault ends its process, so a child has it."""
        if not (child := os.fork()):
            self.launch(name, np.zeros((threads, 1), np.uint64), **settings)
            os._exit(0)
        assert os.waitpid(child, 0)[1]
        kind, named, cause = self.trace.read_text().strip().split("\t")
        assert (kind, named) == ("fault", name)
        return cause
