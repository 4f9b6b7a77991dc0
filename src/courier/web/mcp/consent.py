"""Asking the person at an MCP client. The answer comes by the protocol's elicitation, never in a tool's arguments."""

import secrets
import time
from collections import OrderedDict

from mcp import MCPError, types
from mcp.server import ServerRequestContext
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from courier.web.api.errors import ApiError
from courier.web.api.schemas import Question

KEPT_S = 600.0  # a yes that takes longer does not count
MAX_OPEN = 100
FIELD = "confirm"
# Not an empty form, which a client may accept without showing it.
SCHEMA = {"type": "object", "properties": {FIELD: {"type": "boolean", "title": "Yes, do it"}}, "required": [FIELD]}


class Consent:
    """Older clients are asked in the middle of the call. Newer ones get the question for a result, and call again."""

    def __init__(self) -> None:
        self._open: OrderedDict[str, tuple[Question, object, float]] = OrderedDict()

    @staticmethod
    def check_possible(context: ServerRequestContext) -> None:
        can = (context.session.client_capabilities or types.ClientCapabilities()).elicitation
        if can is None or (can.form is None and can.url is not None):  # one that names no mode means forms
            words = "This needs a person's confirmation, and this client cannot ask for one. They can use the console."
            raise ApiError("cannot_confirm", words)

    async def ask(
        self, context: ServerRequestContext, call: types.CallToolRequestParams, question: Question
    ) -> types.InputRequiredResult | None:
        """The result that carries the question, or None if the person has already said yes."""
        asked_at = time.monotonic()
        if context.protocol_version not in MODERN_PROTOCOL_VERSIONS:
            try:
                answer = await context.session.elicit_form(question.text, SCHEMA, context.request_id)
            except (MCPError, ValueError):
                raise ApiError("cannot_confirm", "The client failed to ask the person. Nothing was done.") from None
            _check_yes(answer, asked_at)
            return None
        ticket = secrets.token_urlsafe()
        self._open[ticket] = question, (call.name, call.arguments), asked_at
        if len(self._open) > MAX_OPEN:
            self._open.popitem(last=False)
        form = types.ElicitRequestFormParams(message=question.text, requested_schema=SCHEMA)
        return types.InputRequiredResult(input_requests={FIELD: types.ElicitRequest(params=form)}, request_state=ticket)

    def granted(self, call: types.CallToolRequestParams) -> Question:
        """The question that this repeated call says yes to. A yes counts once, and only for the call that asked."""
        question, asker, asked_at = self._open.pop(call.request_state or "", (None, None, 0.0))
        if not question or asker != (call.name, call.arguments):
            raise ApiError("not_confirmed", "Nobody was asked about this call. Nothing was done.")
        _check_yes((call.input_responses or {}).get(FIELD), asked_at)
        return question


def _check_yes(answer: object, asked_at: float) -> None:
    accepted = isinstance(answer, types.ElicitResult) and answer.action == "accept" and answer.content
    if not (accepted and accepted.get(FIELD) is True):
        raise ApiError("not_confirmed", "The person did not confirm it. Nothing was done.")
    if time.monotonic() - asked_at > KEPT_S:
        raise ApiError("not_confirmed", "The confirmation came too late. Nothing was done.")
