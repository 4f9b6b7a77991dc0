"""The console's routes, and the web server that runs them."""

import asyncio
import json
import socket
from collections.abc import Callable
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from courier.console.access import Guard
from courier.console.desk import Desk

PAGE = Path(__file__).with_name("page")
MAX_FRAME_BYTES = 65_536  # a WebSocket that announces more is closed before any of it is read
PING_S = 5.0


def make_app(desk: Desk, token: str) -> ASGIApp:
    async def world(request: Request) -> Response:
        packed = (await asyncio.shield(desk.scene)).chart
        return Response(packed, media_type="application/json", headers={"Content-Encoding": "gzip"})

    async def site(request: Request) -> Response:
        return Response((await asyncio.shield(desk.steward)).chart, media_type="application/json")

    async def growing_map(request: Request) -> Response:
        if not (picture := await (await asyncio.shield(desk.steward)).picture()):
            return PlainTextResponse("There is no map in the making.", 404)
        return Response(picture.png, media_type="image/png", headers={"Placement": json.dumps(picture.placement)})

    async def stop(request: Request) -> Response:
        """A way to stop that no backlog on a WebSocket can hold up."""
        answer = await asyncio.shield(desk.stop())
        return JSONResponse(answer._asdict(), 200 if answer.ok else 504)

    routes = [
        Route("/api/world", world),
        Route("/api/site", site),
        Route("/api/map", growing_map),
        Route("/api/stop", stop, methods=["POST"]),
        WebSocketRoute("/api/live", desk.serve),
        Route("/{path:path}", StaticFiles(directory=PAGE, html=True)),
    ]
    return Guard(Starlette(routes=routes), token)


def web_server(app: ASGIApp) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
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
    return uvicorn.Server(config)


async def serve(desk: Desk, listener: socket.socket, token: str, stopping: Callable[[], bool]) -> None:
    server = web_server(make_app(desk, token))
    serving = asyncio.create_task(server.serve([listener]))
    try:
        await desk.run(lambda: stopping() or serving.done())
    finally:
        server.should_exit = True
        await serving
