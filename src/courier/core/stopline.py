"""A direct line to each safety gate on this machine, so that a stop waits for no discovery and reads no run's file.

To connect is to ask for the stop. The system queues the call, so a gate that is frozen still takes it when it wakes.
"""

import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress

from courier.core import registry

LATCHED, SHADOW = b"latched", b"shadow"
CONFIRM_S, LOOK_PERIOD_S = 15.0, 0.02


class StopLine:
    """The gate's end."""

    def __init__(self, domain: int, namespace: str) -> None:
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM | socket.SOCK_NONBLOCK)
        self._socket.bind("")  # Linux chooses an address that is no file, and that ends with the process
        self._socket.listen()
        address = self._socket.getsockname().hex()
        # A gate that was frozen when its launcher was killed lives on, and must not get the calls for this one.
        self._entry = registry.take_over(registry.GATES, registry.name(domain, namespace), address)

    def callers(self) -> list[socket.socket]:
        callers = []
        with suppress(BlockingIOError):
            while True:
                callers.append(self._socket.accept()[0])
        return callers

    def close(self) -> None:
        self._socket.close()
        if self._entry:
            self._entry.close()


def confirm(caller: socket.socket, answer: bytes) -> None:
    with caller, suppress(OSError):  # it may have given up
        caller.send(answer)


def stop_robots(domain: int | None, namespace: str | None) -> Iterator[tuple[tuple[int, str], bytes]]:
    """Stop every robot that fits. Yields the domain and namespace of each, and its answer, which is empty if none came.

    All are called before any is waited for. A graph whose gate has yet to start is called once it has.
    """
    deadline = time.monotonic() + CONFIRM_S
    calls: dict[tuple[int, str], socket.socket | None] = {}
    calls |= dict.fromkeys(registry.robots(registry.GRAPHS, domain, namespace))
    with ExitStack() as sockets:
        while True:
            for robot, address in registry.robots(registry.GATES, domain, namespace).items():
                if not calls.get(robot):
                    call = sockets.enter_context(socket.socket(socket.AF_UNIX))
                    call.settimeout(LOOK_PERIOD_S)
                    calls[robot] = call if call.connect_ex(bytes.fromhex(address)) == 0 else None
            if all(calls.values()) or time.monotonic() > deadline:
                break
            time.sleep(LOOK_PERIOD_S)
        for robot, made in sorted(calls.items()):
            answer = b""
            with suppress(OSError):
                if made:
                    made.settimeout(max(deadline - time.monotonic(), LOOK_PERIOD_S))
                    answer = made.recv(16)
            yield robot, answer
