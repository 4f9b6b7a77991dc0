"""An assistant: the MCP SDK's own client, with `courier mcp` on stdio."""

import json
import sys
from contextlib import asynccontextmanager
from types import SimpleNamespace

import anyio
from mcp import Client, StdioServerParameters, types

from consoles import PATIENCE_S

YES = types.ElicitResult(action="accept", content={"confirm": True})


@asynccontextmanager
async def assistant(home, allow="", can_ask=True, mode="auto"):
    """`answers` are what the person will say. `seen` is all that the server sent for the model or the person."""

    async def ask(_, question):
        it.seen.append(question.message)
        return it.answers.pop(0)

    async def call(tool, **arguments):
        """The result, or the error's code. Like a model, it waits when it is told to."""
        result = await it.client.call_tool(tool, arguments)
        it.seen.append(result.model_dump_json())
        content = json.loads(result.content[0].text)
        assert result.structured_content == (None if result.is_error else content)  # an error fits no tool's schema
        if result.is_error and (wait_s := content["error"].get("retry_after_s")):
            await anyio.sleep(wait_s)
            return await call(tool, **arguments)
        return content["error"]["code"] if result.is_error else content

    def log():
        return [json.loads(line) for line in (home / "courier" / "mcp.jsonl").read_text().splitlines()]

    it = SimpleNamespace(answers=[], seen=[], call=call, log=log)
    server = StdioServerParameters(
        command=sys.executable,
        args=["-m", "courier", "mcp", "--allow", allow],
        env={"XDG_RUNTIME_DIR": str(home), "XDG_STATE_HOME": str(home)},
    )
    options = {"elicitation_callback": ask if can_ask else None, "read_timeout_seconds": PATIENCE_S}
    async with Client(server, mode=mode, **options) as it.client:
        yield it
