"""`courier mcp`: tools for a language-model assistant."""

import os
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from courier.cli.options import Options, takes
from courier.core import registry
from courier.core.errors import InputError, RunError, suggestion

if TYPE_CHECKING:
    from courier.web.mcp.tools import Service


@takes("domain namespace")
def mcp(
    given: Options,
    allow: Annotated[
        list[str] | None, Option(help="Any of order, cancel and stop, with commas. By default it can only read.")
    ] = None,
    log: Annotated[
        Path | None, Option(help="The file that calls are added to. By default ~/.local/state/courier/mcp.jsonl.")
    ] = None,
    port: Annotated[int | None, Option(min=1, max=65535, help="Of a fleet's console, if several are running.")] = None,
) -> None:
    """Serve the running fleet, or the running robot, to an MCP client on stdin and stdout."""
    from courier.web.mcp.tools import GRANTS

    grants = sorted(set(" ".join(allow or ()).lower().replace(",", " ").split()))
    for grant in grants:
        if grant not in GRANTS:
            raise InputError(f"--allow takes only {', '.join(GRANTS)}, not '{grant}'.{suggestion(grant, GRANTS)}")
    wants_robot = given.domain is not None or given.namespace is not None
    if port and wants_robot:
        raise InputError("Give --port for a fleet, or --domain and --namespace for one robot, and not both.")

    import anyio

    from courier.cli.lone_robot import LoneRobot
    from courier.web.api.client import find_fleet
    from courier.web.mcp.server import AgentSession

    log = log or Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "courier" / "mcp.jsonl"
    log.parent.mkdir(parents=True, exist_ok=True)
    registry.look_where_terminals_do()
    robot = LoneRobot(given.domain, given.namespace)

    def find_service() -> "Service":
        if not wants_robot and (fleet := find_fleet(port)):
            return fleet
        if not registry.held(registry.GRAPHS):
            raise RunError("Nothing is running. A person must start `courier fleet`, `courier sim` or `courier robot`.")
        return robot

    session = AgentSession(find_service, grants, log)
    print(f"Serving MCP on stdio. It may: {', '.join(['read', *grants])}. Calls are logged in {log}.", file=sys.stderr)
    for number in (signal.SIGINT, signal.SIGTERM):  # an exception would wait for the thread that reads stdin
        signal.signal(number, signal.SIG_DFL)
    anyio.run(session.serve)
