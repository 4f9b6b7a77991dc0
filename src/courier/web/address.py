"""Where the console listens, and the rule that any address but loopback needs a token."""

import ipaddress
import os
import re
import socket
import ssl
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from courier.core.errors import InputError

DEFAULT_PORT = 8470
TOKEN_VARIABLE = "COURIER_CONSOLE_TOKEN"  # not an option, which anyone could read in the list of processes
URL_FILE = "console.url"  # beside the run's config, once the console listens
SITE_FILE = "site.path"  # there too, once the console has saved places, zones or a map: the world YAML's path


@dataclass(frozen=True)
class Tls:
    certificate: Path
    key: Path

    def __post_init__(self) -> None:
        try:
            ssl.create_default_context(ssl.Purpose.CLIENT_AUTH).load_cert_chain(self.certificate, self.key, "")
        except OSError as error:
            cause = "they are no PEM pair without a passphrase" if isinstance(error, ssl.SSLError) else error.strerror
            raise InputError(f"Cannot use {self.certificate} with {self.key}: {cause}.") from None


@dataclass(frozen=True)
class Address:
    host: str = "127.0.0.1"
    port: int | None = None  # None: the default port, or a free one when that is taken
    token: str = field(default="", repr=False)
    tls: Tls | None = None

    def __post_init__(self) -> None:
        if self.token and not re.fullmatch(r"[\w-]{16,256}", self.token, re.ASCII):
            raise InputError(f"{TOKEN_VARIABLE} must be 16 to 256 letters, digits, dashes or underscores.")
        if not (self.token or is_loopback(self.host)):
            raise InputError(
                f"Whoever reaches a console on {self.host} can drive the robot, so it needs a token: "
                f"export {TOKEN_VARIABLE}=$(openssl rand -hex 16)"
            )

    def listen(self) -> socket.socket:
        listener = self._bind()
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer's body waits 40 ms for an ACK
        return listener

    def _bind(self) -> socket.socket:
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        if self.port is None:
            with suppress(OSError):
                return socket.create_server((self.host, DEFAULT_PORT), family=family)
        try:
            return socket.create_server((self.host, self.port or 0), family=family)
        except OSError as error:
            cause = os.strerror(error.errno or 0).lower()
            raise InputError(f"The console cannot listen on {self.host}, port {self.port or 0}: {cause}.") from None

    def url(self, port: int) -> str:
        """The page's address. It names the token's variable, so that the token itself reaches no log."""
        host = socket.gethostname() if ipaddress.ip_address(self.host).is_unspecified else self.host
        query = f"?token=${TOKEN_VARIABLE}" if self.token else ""
        return f"http{'s' * bool(self.tls)}://{f'[{host}]' if ':' in host else host}:{port}/{query}"


def parse_address(text: str | None) -> Address:
    """`PORT`, `IP` or `IP:PORT`, with an IPv6 address in brackets. The token comes from the environment."""
    text = text or "localhost"
    parts = re.fullmatch(r"(\[.+\]|[^:]+)(?::([0-9]{1,5}))?", f"localhost:{text}" if text.isdigit() else text)
    if parts and int(parts[2] or 0) < 2**16:
        host = "127.0.0.1" if parts[1] == "localhost" else parts[1].strip("[]")
        if _ip(host):
            return Address(host, int(parts[2]) if parts[2] else None, os.environ.get(TOKEN_VARIABLE, ""))
    raise InputError(f"--console takes a port, an IP address or both, such as 127.0.0.1:8470, not '{text}'.")


def saved_site(folder: Path) -> Path | None:
    """The world YAML that the console of the run in `folder` has saved, if any."""
    return Path((folder / SITE_FILE).read_text("utf-8")) if (folder / SITE_FILE).exists() else None


def is_loopback(host: str) -> bool:
    return host == "localhost" or bool((ip := _ip(host)) and ip.is_loopback)


def _ip(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None
