"""Reads a CUDA module's PTX: translates it to C for the emulator, and has ptxas assemble it."""
