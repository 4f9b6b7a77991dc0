"""A poor wireless link on loopback, for real UDP packets."""

import heapq
import select
import socket
import threading
import time
from contextlib import ExitStack, suppress
from typing import Any, Self

import numpy as np

LOOPBACK = "127.0.0.1"
JITTER = 0.2  # of the delay, either way, so that packets overtake each other


class Radio:
    """It forwards between one client at a time and a server's port. Each way it loses and delays every packet alike."""

    def __init__(self, server_port: int, loss: float, delay_s: float, seed: int) -> None:
        self._server, self._loss, self._delay_s = (LOOPBACK, server_port), loss, delay_s
        self._rng, self._sockets, self._is_over = np.random.default_rng(seed), ExitStack(), False
        self._socket = self._sockets.enter_context(socket.socket(socket.AF_INET, socket.SOCK_DGRAM))
        self._socket.bind((LOOPBACK, 0))
        self.port, self.down_until = self._socket.getsockname()[1], 0.0
        self.packets = self.lost = 0
        self._thread = threading.Thread(target=self._forward, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._is_over = True
        self._thread.join()
        self._sockets.close()

    def _forward(self) -> None:
        in_the_air, client = list[tuple[float, bytes, Any]](), None
        while not self._is_over:
            wait_s = min(0.05, max(0.0, in_the_air[0][0] - time.monotonic())) if in_the_air else 0.05
            if select.select([self._socket], [], [], wait_s)[0]:
                data, source = self._socket.recvfrom(65_535)
                client = client if source == self._server else source
                is_lost = self._rng.random() < self._loss or time.monotonic() < self.down_until
                self.packets, self.lost = self.packets + 1, self.lost + is_lost
                if client and not is_lost:
                    lands_at = time.monotonic() + self._delay_s * self._rng.uniform(1 - JITTER, 1 + JITTER)
                    heapq.heappush(in_the_air, (lands_at, data, client if source == self._server else self._server))
            while in_the_air and in_the_air[0][0] <= time.monotonic():
                with suppress(OSError):
                    self._socket.sendto(*heapq.heappop(in_the_air)[1:])
