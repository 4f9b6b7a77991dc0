"""Who is calling the fleet's API: an operator, a sender, or the recipient of one order."""

import hmac
import secrets

from courier.fleet.grants import ROLES, Grants
from courier.fleet.orders import Order
from courier.fleet.store import Store
from courier.web.access import OPERATOR, Caller, Keys, is_same
from courier.web.server import PAGES

PEOPLE = ("operator", "sender")
PARCEL = "parcel"


class FleetKeys(Keys):
    public = frozenset(f"/{path.relative_to(PAGES)}" for path in PAGES.rglob("*.*"))  # they hold no data

    def __init__(self, token: str, grants: Grants, store: Store) -> None:
        super().__init__(token)
        if "link_key" not in store.facts:
            store.save(link_key=secrets.token_hex(32))
        self._grants, self._key = grants, bytes.fromhex(store.facts["link_key"])

    def link(self, order: str) -> str:
        """A browser does not send what follows the #, so no proxy logs it."""
        return f"parcel.html#{self._parcel_token(order.encode().hex())}"

    def holder(self, given: str) -> Caller | None:
        """Once any person has a token of their own, nobody gets in without one."""
        role, _, rest = given.partition(".")
        if role == PARCEL:
            order = rest.partition(".")[0]
            is_ours = order.isascii() and is_same(given, self._parcel_token(order))
            return Caller("recipient", bytes.fromhex(order).decode()) if is_ours else None
        if role in ROLES:
            holder = self._grants.holder(given)
            return Caller(*holder) if holder and role in PEOPLE else None
        return super().holder(given) if self.token or not self._grants.has_granted(*PEOPLE) else None

    def _parcel_token(self, order_in_hex: str) -> str:
        return f"{PARCEL}.{order_in_hex}.{hmac.new(self._key, order_in_hex.encode(), 'sha256').hexdigest()[:32]}"


def may_see(caller: Caller, order: Order) -> bool:
    return caller.role == OPERATOR.role or (caller.role, caller.name) == ("sender", order.sender)
