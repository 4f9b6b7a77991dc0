"""The fleet's web server, in a thread beside a running fleet."""

import ipaddress
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext
from typing import NamedTuple

from courier.core import registry
from courier.fleet.fleet import Fleet
from courier.fleet.grants import Grants
from courier.web.address import Address
from courier.web.api.handlers import Handlers
from courier.web.api.inbox import Inbox
from courier.web.api.roles import FleetKeys
from courier.web.api.routes import routes
from courier.web.server import WebServer


class Serving(NamedTuple):
    url: str  # of the page
    port: int
    attend: Callable[[], None]  # carries out waiting requests. The fleet calls it between its steps


@contextmanager
def serving(fleet: Fleet, address: Address, grants: Grants) -> Iterator[Serving]:
    inbox, keys, tls = Inbox(), FleetKeys(address.token, grants, fleet.dispatcher.store), address.tls
    server = WebServer("fleet.html", routes(Handlers(fleet, keys.link), inbox), keys, tls)
    with address.listen() as listener:
        port, way_in = listener.getsockname()[1], _from_here(address.host)
        entry = registry.hold(registry.FLEETS, str(port), f"{way_in} {tls.certificate.resolve()}" if tls else way_in)
        with entry or nullcontext(), server.in_thread(listener), closing(inbox):
            yield Serving(address.url(port), port, inbox.attend)


def _from_here(host: str) -> str:
    """The address at which this machine reaches a server that listens on `host`."""
    ip = ipaddress.ip_address(host)
    return {4: "127.0.0.1", 6: "::1"}[ip.version] if ip.is_unspecified else host
