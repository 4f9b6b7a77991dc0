"""The real link: QUIC's datagrams, which have TLS, and which a lost packet does not hold up as it would on TCP."""

import asyncio
import ssl
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Any

from aioquic.asyncio import QuicConnectionProtocol
from aioquic.quic import events
from aioquic.quic.configuration import QuicConfiguration
from aioquic.quic.connection import QuicConnection

from courier.core.errors import InputError
from courier.fleet.credentials import SERVER_NAME
from courier.fleet.protocol import VERSION, Hello

IDLE_S = 6.0  # of silence, after which both ends give a connection up
REDIAL_S, REFUSED_S = 0.5, 5.0
REFUSED = 0x100  # the code with which either end hangs up on the other. Those of TLS follow it
STREAM = 0  # for the hello, and for what is too long for a datagram. A line holds a message
MAX_LINE_BYTES = 16_000_000

Hear = Callable[[bytes], None]


def configuration(is_client: bool) -> QuicConfiguration:
    return QuicConfiguration(
        alpn_protocols=[VERSION], is_client=is_client, idle_timeout=IDLE_S, max_datagram_frame_size=65_535
    )


class Connection(QuicConnectionProtocol):
    """Whole messages, each way."""

    max_line_bytes = MAX_LINE_BYTES

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.hear: Hear = lambda _: None
        self.refusal, self.has_ended = "", False
        self._line = bytearray()

    def send(self, data: bytes, surely: bool = False) -> None:
        quic = self.quic_connection
        if quic.is_closing():
            return
        if surely or len(data) > (quic.get_datagram_frame_capacity() or 0):
            quic.send_stream_data(STREAM, data + b"\n")
        else:
            quic.send_datagram_frame(data)
        self.transmit()

    def refuse(self, reason: str) -> None:
        self.hear = lambda _: None
        self.close(REFUSED, reason)

    def quic_event_received(self, event: events.QuicEvent) -> None:
        try:
            match event:
                case events.DatagramFrameReceived() if event.data:
                    self.hear(event.data)
                case events.StreamDataReceived() if event.stream_id == STREAM:
                    self._line += event.data
                    if len(self._line) > self.max_line_bytes:
                        raise InputError(f"A message may have at most {self.max_line_bytes:,} bytes.")
                    if b"\n" in event.data:
                        *lines, self._line = self._line.split(b"\n")
                        for line in filter(None, lines):
                            self.hear(bytes(line))
                case events.ConnectionTerminated():
                    self.refusal, self.has_ended = event.reason_phrase * (event.error_code >= REFUSED), True
        except InputError as error:
            self.refuse(str(error))


class Dialler:
    """A robot's side: it keeps a connection up for as long as it runs."""

    def __init__(self, host: str, port: int, hello: Hello, certificate: str | None) -> None:
        """With no `certificate` it trusts whoever answers, which will do only on loopback."""
        self._address, self._hello, self._configuration = (host, port), hello, configuration(is_client=True)
        self._configuration.server_name = SERVER_NAME
        self._configuration.verify_mode = ssl.CERT_REQUIRED if certificate else ssl.CERT_NONE
        self._configuration.cadata = certificate.encode() if certificate else None
        self.refusal = ""  # why the last connection ended, if either end said

    async def run(self, begin: Callable[[Callable[[bytes], None]], Hear]) -> None:
        """`begin` is given the way to send on each new connection, and returns what hears on it."""
        while True:
            with suppress(OSError):  # such as a network that is down
                await self._converse(begin)
            await asyncio.sleep(REFUSED_S if self.refusal else REDIAL_S)

    async def _converse(self, begin: Callable[[Callable[[bytes], None]], Hear]) -> None:
        transport, connection = await asyncio.get_running_loop().create_datagram_endpoint(
            lambda: Connection(QuicConnection(configuration=self._configuration)), remote_addr=self._address
        )
        with closing(transport), closing(connection):
            connection.connect(transport.get_extra_info("peername"))
            with suppress(ConnectionError):
                await connection.wait_connected()  # so the token goes only to the right dispatcher
                connection.hear = begin(connection.send)
                connection.send(self._hello.encode(), surely=True)
            await connection.wait_closed()
            self.refusal = connection.refusal
