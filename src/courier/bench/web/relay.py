"""A link on loopback that can go dead: it stops forwarding, and closes nothing."""

import socket
import socketserver
import threading
from contextlib import suppress
from typing import Self

LOOPBACK = "127.0.0.1"


class Relay(socketserver.ThreadingTCPServer):
    """Forwards to a port while `alive` is set. What is sent meanwhile arrives afterwards, late."""

    daemon_threads = True

    def __init__(self, port: int) -> None:
        super().__init__((LOOPBACK, 0), socketserver.BaseRequestHandler)
        self._port = port
        self.url = f"http://{LOOPBACK}:{self.server_address[1]}/"
        self.alive = threading.Event()
        self.alive.set()

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.alive.set()
        self.shutdown()
        self.server_close()

    def finish_request(self, near: object, _: object) -> None:
        assert isinstance(near, socket.socket)
        with suppress(OSError), socket.create_connection((LOOPBACK, self._port)) as far:
            back = threading.Thread(target=self._forward, args=(far, near), daemon=True)
            back.start()
            self._forward(near, far)
            back.join()

    def _forward(self, source: socket.socket, sink: socket.socket) -> None:
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while (data := source.recv(65_536)) and self.alive.wait():
                sink.sendall(data)
        self.alive.wait()
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)
