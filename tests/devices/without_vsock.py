"""Runs a program that can open no vsock socket, which a network namespace doesn't confine."""

import ctypes
import errno
import os
import socket
import struct
import sys

LOAD, JUMP_IF_EQUAL, RETURN = 0x20, 0x15, 0x06
CALL_NUMBER, FIRST_ARGUMENT = 0, 16
SOCKET_CALL = 41  # On x86_64.
REFUSE, ALLOW = 0x0005_0000 | errno.EAFNOSUPPORT, 0x7FFF_0000
PR_SET_SECCOMP, PR_SET_NO_NEW_PRIVS, SECCOMP_MODE_FILTER = 22, 38, 2

FILTER = [
    (LOAD, 0, 0, CALL_NUMBER),
    (JUMP_IF_EQUAL, 0, 3, SOCKET_CALL),
    (LOAD, 0, 0, FIRST_ARGUMENT),
    (JUMP_IF_EQUAL, 0, 1, socket.AF_VSOCK),
    (RETURN, 0, 0, REFUSE),
    (RETURN, 0, 0, ALLOW),
]


def prctl(*arguments):
    if ctypes.CDLL(None).prctl(*map(ctypes.c_ulong, (*arguments, 0, 0, 0)[:5])):
        sys.exit("prctl failed")


code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *each) for each in FILTER))
program = ctypes.create_string_buffer(struct.pack("HP", len(FILTER), ctypes.addressof(code)))
prctl(PR_SET_NO_NEW_PRIVS, 1)
prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, ctypes.addressof(program))
try:
    socket.socket(socket.AF_VSOCK)
except OSError as error:
    if error.errno == errno.EAFNOSUPPORT:
        os.execv(sys.argv[1], sys.argv[1:])
sys.exit("vsock is still open")
