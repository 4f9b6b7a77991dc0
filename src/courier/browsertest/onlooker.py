"""A viewer that speaks the page's protocol and draws nothing. The console does all its work for it."""

import json
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

from websockets.exceptions import ConnectionClosed
from websockets.sync.client import ClientConnection, connect


class Onlooker:
    def __init__(self) -> None:
        self.states = 0

    def watch(self, link: ClientConnection) -> None:
        with suppress(ConnectionClosed):  # then no more states are counted
            for text in link:
                link.send(json.dumps({"type": "seen", "time": json.loads(text)["time"]}))
                self.states += 1


@contextmanager
def looking_on(url: str, token: str) -> Iterator[Onlooker]:
    address, onlooker = urlsplit(url), Onlooker()
    direct = socket.create_connection((address.hostname, address.port or 80))  # past any proxy that the shell names
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    with connect(f"ws://{address.netloc}/api/live", sock=direct, additional_headers=headers) as link:
        threading.Thread(target=onlooker.watch, args=(link,), daemon=True).start()
        yield onlooker
