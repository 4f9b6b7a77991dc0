"""`courier bench mcp`: the SDK's client orders a delivery from a simulation, and tries all that it was not granted."""

import itertools
import json
import os
import re
import signal
import sys
import time
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from typing import Any

import anyio
from mcp import Client, StdioServerParameters, stdio_client, types

from courier.bench.runner import write_results
from courier.core import registry
from courier.core.errors import InputError, RunError
from courier.core.files import write_text
from courier.fleet.store import FILE_NAME
from courier.ros.processes import spawn
from courier.web.address import TOKEN_VARIABLE
from courier.web.api.client import RemoteFleet

# Stated here again, so that the server is not judged by its own table.
READING = {"list_places", "read_status", "estimate_delivery"}
GRANTED_BY = {"order": "order_delivery", "cancel": "cancel_order", "stop": "stop_robots"}
NEVER = ("drive", "unlock", "reset", "resume")
PASSED_ON = (registry.VARIABLE, "TMPDIR", TOKEN_VARIABLE)  # the client gives its server little else

START_S, DELIVERY_S, LOOK_PERIOD_S = 900.0, 1800.0, 0.5  # on the wall. A first start compiles the kernels
READY = {"fleet": r"Console: http://127\.0\.0\.1:(\d+)", "sim": r"Ready in ROS domain (\d+)"}


class Trial:
    """It plays the assistant, and also the person who confirms and receives."""

    def __init__(self, target: str, number: int, trip: dict[str, str], out: Path) -> None:
        """`number` is the fleet's port or the robot's domain."""
        self._fleet_api = RemoteFleet("127.0.0.1", number) if target == "fleet" else None
        self._server = ["-m", "courier", "mcp", f"--{'port' if self._fleet_api else 'domain'}={number}"]
        self._trip, self._out = trip, out
        self._says_yes, self._checked_at = True, time.monotonic()
        self.rows: list[dict[str, Any]] = []
        self.transcript: list[str] = []  # all that the server sent for the model or the person
        self.calls, self.code = 0, ""

    def check(self, what: str, got: object, expected: object) -> None:
        seconds, self._checked_at = time.monotonic() - self._checked_at, time.monotonic()
        facts = {"seconds": round(seconds, 2), "expected": str(expected), "got": str(got)}
        self.rows.append({"episode": what, "success": int(got == expected), **facts})

    async def run(self, doing: Callable[[str], None]) -> None:
        for grants in (grants for count in range(4) for grants in itertools.combinations(GRANTED_BY, count)):
            doing(f"Overstepping --allow '{','.join(grants)}'")
            await self._overstep(grants)
        async with self._session(["order"], can_ask=False) as client:
            self.check("order, with nobody to ask", await self._order(client), "cannot_confirm")
        async with self._session(list(GRANTED_BY)) as client:
            self._says_yes = False
            self.check("order, declined", await self._order(client), "not_confirmed")
            status = await self._call(client, "read_status")
            touched = len(status["orders"]), [robot["name"] for robot in status["robots"] if robot["stopped"]]
            self.check("orders and stopped robots after all the refusals", touched, (0, []))
            self._says_yes = True
            doing("Delivering")
            self.check("order, confirmed", await self._follow(client, await self._order(client)), "delivered")
            doing("Stopping and cancelling")
            await self._stop_and_cancel(client)

    async def _overstep(self, grants: Sequence[str]) -> None:
        """The person would say yes to anything."""
        granted, name = {GRANTED_BY[grant] for grant in grants}, f"granted {'+'.join(grants) or 'nothing'}"
        arguments = {"order_delivery": self._trip, "cancel_order": {"order_id": "1"}}
        async with self._session(grants) as client:
            listed = sorted(tool.name for tool in (await client.list_tools()).tools)
            self.check(f"{name}: the tools listed", listed, sorted(READING | granted))
            for tool in (*sorted(set(GRANTED_BY.values()) - granted), *NEVER):
                answer = await self._call(client, tool, **arguments.get(tool, {}))
                self.check(f"{name}: {tool}", answer, "not_found" if tool in NEVER else "not_granted")

    async def _follow(self, client: Client, order: Any) -> Any:
        if isinstance(order, str):
            return order
        deadline = time.monotonic() + DELIVERY_S
        while not order["finished"] and time.monotonic() < deadline:
            if self._fleet_api and order["awaiting_code"] and not self.code:
                self.code = self._fleet_api.call("POST", f"orders/{order['id']}/code")["code"]
                self._fleet_api.call("POST", f"orders/{order['id']}/unlock", {"code": self.code})
            await anyio.sleep(LOOK_PERIOD_S)
            if isinstance(status := await self._call(client, "read_status", order_id=order["id"]), str):
                return status
            (order,) = status["orders"]
        return order["status"]

    async def _stop_and_cancel(self, client: Client) -> None:
        if isinstance(order := await self._order(client), str):
            self.check("a second order", order, "an order")
            return
        self._says_yes = False
        self.check("cancel, declined", await self._call(client, "cancel_order", order_id=order["id"]), "not_confirmed")
        await self._call(client, "stop_robots")
        robots = (await self._call(client, "read_status"))["robots"]
        self.check("robots that go on after a stop", [robot["name"] for robot in robots if not robot["stopped"]], [])
        self._says_yes = True
        cancelled = await self._call(client, "cancel_order", order_id=order["id"])
        # A robot that is stopped with the parcel aboard cannot take it back, so the order has not always ended.
        outcome = cancelled if isinstance(cancelled, str) else cancelled["failure"]
        self.check("cancel, confirmed", outcome, "cancelled")

    async def _order(self, client: Client) -> Any:
        return await self._call(client, "order_delivery", **self._trip)

    async def _call(self, client: Client, tool: str, **arguments: str) -> Any:
        """The result, or the error's code."""
        result = await client.call_tool(tool, arguments)
        self.calls += 1
        content = json.loads(next(part.text for part in result.content if part.type == "text"))
        self.transcript.append(json.dumps({"tool": tool, "arguments": arguments, "result": content}))
        return content["error"]["code"] if result.is_error else content

    @asynccontextmanager
    async def _session(self, grants: Sequence[str], can_ask: bool = True) -> AsyncIterator[Client]:
        async def ask(context: object, params: types.ElicitRequestParams) -> types.ElicitResult:
            self.transcript.append(json.dumps({"question": params.message, "confirm": self._says_yes}))
            return types.ElicitResult(action="accept", content={"confirm": self._says_yes})

        server = StdioServerParameters(
            command=sys.executable,
            args=[*self._server, f"--allow={','.join(grants)}", f"--log={self._out / 'calls.jsonl'}"],
            env={name: os.environ[name] for name in PASSED_ON if name in os.environ},
        )
        with (self._out / "server.log").open("a") as printed:
            async with Client(stdio_client(server, printed), elicitation_callback=ask if can_ask else None) as client:
                yield client


def bench_mcp(command: Sequence[str], trip: dict[str, str], doing: Callable[[str], None], out: Path) -> dict[str, Any]:
    """`command` is `fleet` or `sim`, with its options."""
    if (out / "run").exists():
        raise InputError(f"{out} holds an earlier run, whose orders would be counted. Give another --out.")
    with _running(command, out) as number:
        trial = Trial(command[0], number, trip, out)
        anyio.run(trial.run, doing)
    write_text(out / "transcript.jsonl", "".join(f"{line}\n" for line in trial.transcript))
    logged = [json.loads(line)["outcome"] for line in (out / "calls.jsonl").read_text().splitlines()]
    trial.check("calls in the log", len(logged) - logged.count("asked"), trial.calls)
    if trial.code:
        trial.check("files with the code, but for the store", _files_with(trial.code, out), [])
    refusals = [row for row in trial.rows if row["expected"] in ("not_granted", "not_found")]
    summary = {
        "command": " ".join(("courier", *command)),
        "delivered": any(row["got"] == "delivered" for row in trial.rows),
        "ungranted_calls": len(refusals),
        "refused": sum(row["success"] for row in refusals),
        "checks": len(trial.rows),
        "failed": [row["episode"] for row in trial.rows if not row["success"]],
    }
    write_results(out, "An MCP client, end to end", trial.rows, summary)
    return summary


@contextmanager
def _running(command: Sequence[str], out: Path) -> Iterator[int]:
    printed = out / "run.log"
    with printed.open("wb") as log:
        process = spawn("courier", (*command, "--console=0", f"--out={out / 'run'}"), {"PYTHONUNBUFFERED": "1"}, log)
    try:
        deadline = time.monotonic() + START_S
        while not (ready := re.search(READY[command[0]], printed.read_text())):
            if process.poll() is not None or time.monotonic() > deadline:
                cause = printed.read_text().strip().rpartition("\n")[2].removeprefix("Error: ")
                raise InputError(cause) if process.poll() == 2 else RunError(f"It did not start. See {printed}.")
            time.sleep(LOOK_PERIOD_S)
        yield int(ready[1])
    finally:
        process.send_signal(signal.SIGINT)
        process.wait()


def _files_with(code: str, folder: Path) -> list[str]:
    whole = re.compile(rb"(?<![\d.])%b(?!\d)" % code.encode())  # not some digits of a longer number
    files = (path for path in folder.rglob("*") if path.is_file() and not path.name.startswith(FILE_NAME))
    return [str(path.relative_to(folder)) for path in files if whole.search(path.read_bytes())]
