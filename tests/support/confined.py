"""Runs a program that can open no vsock socket and no UDP one.

adbd listens on the first, which no network namespace confines. Tracy broadcasts on the second.
"""

import ctypes
import errno
import os
import socket
import struct
import sys

LOAD, AND, JUMP_IF_EQUAL, RETURN = 0x20, 0x54, 0x15, 0x06
CALL_NUMBER, FAMILY, TYPE = 0, 16, 24
SOCKET_CALL = 41  # On x86_64.
REFUSE, ALLOW = 0x0005_0000 | errno.EAFNOSUPPORT, 0x7FFF_0000
PR_SET_SECCOMP, PR_SET_NO_NEW_PRIVS, SECCOMP_MODE_FILTER = 22, 38, 2

FILTER = [
    (LOAD, 0, 0, CALL_NUMBER),
    (JUMP_IF_EQUAL, 0, 7, SOCKET_CALL),
    (LOAD, 0, 0, FAMILY),
    (JUMP_IF_EQUAL, 4, 0, socket.AF_VSOCK),
    (JUMP_IF_EQUAL, 0, 4, socket.AF_INET),
    (LOAD, 0, 0, TYPE),
    (AND, 0, 0, 0xF),
    (JUMP_IF_EQUAL, 0, 1, socket.SOCK_DGRAM),
    (RETURN, 0, 0, REFUSE),
    (RETURN, 0, 0, ALLOW),
]


def prctl(*arguments):
    if ctypes.CDLL(None).prctl(*map(ctypes.c_ulong, (*arguments, 0, 0, 0)[:5])):
        sys.exit("prctl failed")


def is_refused(*kind):
    try:
        socket.socket(*kind)
    except OSError as error:
        return error.errno == errno.EAFNOSUPPORT
    return False


code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *each) for each in FILTER))
program = ctypes.create_string_buffer(struct.pack("HP", len(FILTER), ctypes.addressof(code)))
prctl(PR_SET_NO_NEW_PRIVS, 1)
prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, ctypes.addressof(program))
if not (is_refused(socket.AF_VSOCK) and is_refused(socket.AF_INET, socket.SOCK_DGRAM)):
    sys.exit("The filter doesn't work.")
os.execv(sys.argv[1], sys.argv[1:])
