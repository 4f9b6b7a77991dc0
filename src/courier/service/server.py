"""The front desk's web server, in a thread beside a running fleet."""

import ipaddress
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import NamedTuple

from courier import registry
from courier.console.address import Address
from courier.console.server import web_server
from courier.service.api import make_app
from courier.service.counter import Counter
from courier.service.host import Host
from courier.service.inbox import Inbox


class FrontDesk(NamedTuple):
    url: str
    attend: Callable[[], None]  # carries out the requests that wait. The fleet calls it between its steps


@contextmanager
def serving(host: Host, address: Address) -> Iterator[FrontDesk]:
    inbox = Inbox()
    server = web_server(make_app(Counter(host), inbox, address.token))
    with address.listen() as listener:
        port = listener.getsockname()[1]
        with registry.hold(registry.FLEETS, str(port), _from_here(address.host)) or nullcontext():
            (thread := threading.Thread(target=server.run, args=([listener],), daemon=True)).start()
            try:
                yield FrontDesk(address.url(port), inbox.attend)
            finally:
                inbox.close()
                server.should_exit = True
                thread.join()


def _from_here(host: str) -> str:
    """The address at which this machine reaches a server that listens on `host`."""
    ip = ipaddress.ip_address(host)
    return {4: "127.0.0.1", 6: "::1"}[ip.version] if ip.is_unspecified else host
