"""The one web server, for the robot's page and for the fleet's page and API."""

import socket
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from courier.web.access import Guard, Keys, http_error
from courier.web.address import Tls

PAGES = Path(__file__).with_name("page")
MAX_FRAME_BYTES = 65_536  # a WebSocket that announces more is closed before any of it is read
PING_S = 5.0


class Answer(NamedTuple):
    """A robot's, to an operator's request."""

    ok: bool
    text: str = ""
    job: int = 0  # of an order that was accepted


class WebServer(uvicorn.Server):
    def __init__(self, page: str, api: Sequence[BaseRoute], keys: Keys, tls: Tls | None = None) -> None:
        """`page` is served at `/`, and `api` under `/api`."""
        routes = [
            Route("/", lambda _: FileResponse(PAGES / page)),
            Mount("/api", routes=api),
            Route("/{path:path}", StaticFiles(directory=PAGES)),
        ]
        config = uvicorn.Config(
            Guard(Starlette(routes=routes, exception_handlers={HTTPException: _no_such_route}), keys),
            ssl_certfile=tls.certificate if tls else None,
            ssl_keyfile=tls.key if tls else None,
            http="h11",
            ws="websockets-sansio",
            ws_max_size=MAX_FRAME_BYTES,
            ws_per_message_deflate=False,
            ws_ping_interval=PING_S,
            ws_ping_timeout=PING_S,
            lifespan="off",
            proxy_headers=False,
            server_header=False,
            log_config=None,  # its own would close every log handler in the process
            log_level="error",  # lower levels would log addresses, and one of those holds the token
            timeout_graceful_shutdown=1,
        )
        super().__init__(config)

    @contextmanager
    def in_thread(self, listener: socket.socket) -> Iterator[None]:
        (thread := threading.Thread(target=self.run, args=([listener],), daemon=True)).start()
        try:
            yield
        finally:
            self.should_exit = True
            thread.join()


def gzipped_json(packed: bytes) -> Response:
    return Response(packed, media_type="application/json", headers={"Content-Encoding": "gzip"})


def _no_such_route(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    return http_error(request, error.status_code, f"{error.detail}.", error.headers)
