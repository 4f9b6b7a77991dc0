"""Who may talk to the console. Every request and WebSocket passes through here first."""

import hmac
import re
from collections.abc import Callable

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from courier.console.address import is_loopback

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9._-]+))(?::([0-9]{1,5}))?")


class Guard:
    def __init__(self, app: ASGIApp, token: str, refuse: Callable[..., Response] = PlainTextResponse) -> None:
        """`refuse` makes the answer from some words, a status and any headers."""
        self._app, self._token, self._refuse = app, token, refuse

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        answer: ASGIApp | None = self._intercept(HTTPConnection(scope))
        if answer and scope["type"] == "websocket":
            answer = WebSocketClose()
        await (answer or self._app)(scope, receive, send_with_headers)

    def _intercept(self, request: HTTPConnection) -> Response | None:
        """The answer to a request that must not reach the console."""
        host = request.headers.get("host", "").lower()
        parts = _HOST.fullmatch(host)
        # Another site can point its own name at this machine. It cannot know the token, so with one any name will do.
        if not parts or not (self._token or is_loopback(parts[1] or parts[2])):
            return self._refuse("This console answers only to localhost and 127.0.0.1.", 403)
        origin = request.headers.get("origin")  # browsers send it with every POST and WebSocket; scripts need not
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            return self._refuse("Pages from other sites may not use this console.", 403)
        return self._check_token(request, cookie=f"courier_{parts[3] or 0}") if self._token else None

    def _check_token(self, request: HTTPConnection, cookie: str) -> Response | None:
        if self._is_token(request.query_params.get("token", "")):
            welcome = RedirectResponse("./", 303)  # which takes the token out of the address bar
            welcome.set_cookie(cookie, self._token, httponly=True, samesite="lax")
            return welcome
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        if self._is_token(bearer) or self._is_token(request.cookies.get(cookie, "")):
            return None
        words = "This console needs its token. Add ?token=… to the address."
        return self._refuse(words, 401, {"WWW-Authenticate": "Bearer"})

    def _is_token(self, given: str) -> bool:
        return hmac.compare_digest(given.encode(errors="replace"), self._token.encode())
