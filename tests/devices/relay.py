"""A TCP link on loopback that can be cut, or go silent."""

import contextlib
import socket
import threading


class Relay:
    def __init__(self, far_port):
        self._server = socket.create_server(("127.0.0.1", 0))
        self.port = self._server.getsockname()[1]
        self.flowing = threading.Event()
        self.flowing.set()
        self.connections = 0
        self._ends = []
        threading.Thread(target=self._accept, args=[far_port], daemon=True).start()

    def _accept(self, far_port):
        while True:
            ends = self._server.accept()[0], socket.create_connection(("127.0.0.1", far_port))
            self.connections += 1
            self._ends += ends
            for pair in (ends, ends[::-1]):
                pair[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=self._copy, args=pair, daemon=True).start()

    def _copy(self, source, sink):
        with contextlib.suppress(OSError):
            while (data := source.recv(1 << 16), self.flowing.wait())[0]:
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)

    def cut(self):
        while self._ends:
            with contextlib.suppress(OSError):
                self._ends.pop().shutdown(socket.SHUT_RDWR)
