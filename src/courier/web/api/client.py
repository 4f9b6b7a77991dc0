"""A running fleet as the agents' tools and `courier stop` reach it: through these calls of its HTTP API."""

import json
import os
import ssl
from collections.abc import Callable
from contextlib import closing
from functools import partial
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import Any
from urllib.parse import quote

from courier.core import registry
from courier.core.errors import InputError, RunError
from courier.web.address import TOKEN_VARIABLE
from courier.web.api.errors import ApiError
from courier.web.api.schemas import OrderInfo, Parcel, Places, Question, Quote, Status, Stopped, Trip

ANSWER_S = 45.0  # longer than the API takes to give up


class RemoteFleet:
    def __init__(self, host: str, port: int, certificate: str = "") -> None:
        """With the path of its `certificate`, over TLS."""
        self._connect: Callable[[], HTTPConnection] = partial(HTTPConnection, host, port, timeout=ANSWER_S)
        if certificate:
            trust = ssl.create_default_context(cafile=certificate)
            trust.check_hostname, trust.verify_flags = False, ssl.VERIFY_X509_PARTIAL_CHAIN  # it is that very file
            self._connect = partial(HTTPSConnection, host, port, timeout=ANSWER_S, context=trust)

    def places(self) -> Places:
        return Places(**self.call("GET", "places"))

    def status(self) -> Status:
        return Status(**self.call("GET", "status"))

    def look_up(self, order: str) -> OrderInfo:
        return OrderInfo(**self.call("GET", f"orders/{quote(order, safe='')}"))

    def estimate(self, trip: Trip) -> Quote:
        return Quote(**self.call("POST", "estimate", trip.model_dump(include=set(Trip.model_fields))))

    def offer(self, parcel: Parcel) -> Question:
        text = "The recipient's code will wait in the fleet's console, under this order, for you to pass on."
        return Question(text, lambda: OrderInfo(**self.call("POST", "orders", {**dict(parcel), "hold_code": True})))

    def cancel(self, order: str) -> OrderInfo:
        return OrderInfo(**self.call("POST", f"orders/{quote(order, safe='')}/cancel"))

    def stop(self) -> Stopped:
        return Stopped(**self.call("POST", "stop"))

    def call(self, method: str, path: str, body: dict[str, Any] | None = None, token: str = "") -> Any:
        token = token or os.environ.get(TOKEN_VARIABLE, "")
        headers = {"Content-Type": "application/json", "Authorization": f"Bearer {token}"}
        try:
            with closing(self._connect()) as link:
                link.request(method, f"/api/{path}", json.dumps(body) if body else None, headers)
                answer = json.load(link.getresponse())
        except (OSError, HTTPException, ValueError):
            raise RunError("The fleet did not answer. Read the status to see whether it acted.") from None
        if "error" not in answer:
            return answer
        if answer["error"]["code"] == "unauthorized":
            raise ApiError("unauthorized", f"The fleet has a token. Run this command with it in {TOKEN_VARIABLE}.")
        raise ApiError(**answer["error"])


def running_fleets() -> dict[int, RemoteFleet]:
    """By port."""
    entries = {int(port): text.partition(" ") for port, text in registry.held(registry.FLEETS).items()}
    return {port: RemoteFleet(host, port, certificate) for port, (host, _, certificate) in entries.items()}


def find_fleet(port: int | None) -> RemoteFleet | None:
    """The one fleet that is running, if any, or the one on `port`."""
    running = running_fleets()
    if port is None and len(running) > 1:
        raise InputError(f"Fleets are running on ports {sorted(running)}. Start `courier mcp` with one as --port.")
    if port is not None and port not in running:
        raise RunError(f"No fleet is running on port {port}.")
    return running[port] if port else next(iter(running.values()), None)
