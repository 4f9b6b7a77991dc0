"""The parcels aboard, each behind its own code."""

import hmac
from dataclasses import dataclass, field

from courier.world.model import Place


@dataclass
class Parcel:
    code: str = field(repr=False)
    sender: Place
    wrong_codes: int = 0


class Locker:
    def __init__(self, max_wrong_codes: int) -> None:
        self._max_wrong_codes = max_wrong_codes
        self.parcels: dict[str, Parcel] = {}  # by order

    def is_barred(self, order: str) -> bool:
        return self.parcels[order].wrong_codes >= self._max_wrong_codes

    def open(self, code: str, orders: list[str]) -> tuple[bool, str]:
        """Give up whichever of these parcels the code is for. A wrong one counts against them all."""
        if not (orders := [order for order in orders if not self.is_barred(order)]):
            return False, "Too many wrong codes: the compartment stays locked."
        for order in orders:
            if hmac.compare_digest(code.strip().encode(), self.parcels[order].code.strip().encode()):
                del self.parcels[order]
                return True, "The compartment is open."
        for order in orders:
            self.parcels[order].wrong_codes += 1
        left = self._max_wrong_codes - min(self.parcels[order].wrong_codes for order in orders)
        return False, f"Wrong code. Tries left: {left}."
