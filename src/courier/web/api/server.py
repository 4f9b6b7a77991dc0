"""The fleet's web server, in a thread beside a running fleet."""

import ipaddress
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext

from courier.core import registry
from courier.fleet.fleet import Fleet
from courier.web.address import Address
from courier.web.api.handlers import Handlers
from courier.web.api.inbox import Inbox
from courier.web.api.routes import routes
from courier.web.server import WebServer


@contextmanager
def serving(fleet: Fleet, address: Address) -> Iterator[tuple[str, Callable[[], None]]]:
    """The page's URL, and the call that carries out waiting requests, which the fleet makes between its steps."""
    inbox = Inbox()
    server = WebServer("fleet.html", routes(Handlers(fleet), inbox), address.token)
    with address.listen() as listener:
        port = listener.getsockname()[1]
        entry = registry.hold(registry.FLEETS, str(port), _from_here(address.host)) or nullcontext()
        with entry, server.in_thread(listener), closing(inbox):
            yield address.url(port), inbox.attend


def _from_here(host: str) -> str:
    """The address at which this machine reaches a server that listens on `host`."""
    ip = ipaddress.ip_address(host)
    return {4: "127.0.0.1", 6: "::1"}[ip.version] if ip.is_unspecified else host
