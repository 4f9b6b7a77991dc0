"""The parcels aboard, each in its own compartment and behind its own code."""

import hmac
import math
from collections.abc import Iterable
from dataclasses import dataclass, field

from courier.core.messages import Compartment
from courier.world.model import Place


@dataclass
class Parcel:
    code: str = field(repr=False)
    sender: Place
    wrong_codes: int = 0
    compartment: int = 0


class Locker:
    def __init__(self, max_wrong_codes: int, compartments: int = 1) -> None:
        self._max_wrong_codes, self._compartments = max_wrong_codes, range(compartments)
        self.parcels: dict[str, Parcel] = {}  # by order
        self._emptied: Iterable[int] = ()
        self.open_until = -math.inf

    @property
    def free(self) -> int | None:
        """The compartment for the next parcel."""
        taken = {parcel.compartment for parcel in self.parcels.values()}
        return next((number for number in self._compartments if number not in taken), None)

    def load(self, order: str, code: str, sender: Place) -> None:
        assert self.free is not None
        self.parcels[order] = Parcel(code, sender, compartment=self.free)

    def is_barred(self, order: str) -> bool:
        return self.parcels[order].wrong_codes >= self._max_wrong_codes

    def open(self, code: str, orders: list[str], until: float = -math.inf) -> tuple[bool, str]:
        """Give up whichever of these parcels the code is for. A wrong one counts against them all."""
        if not (orders := [order for order in orders if not self.is_barred(order)]):
            return False, "Too many wrong codes: the compartment stays locked."
        for order in orders:
            if hmac.compare_digest(code.strip().encode(), self.parcels[order].code.strip().encode()):
                self._emptied, self.open_until = [number := self.parcels.pop(order).compartment], until
                return True, f"Compartment {number + 1} is open." if self._compartments[
                    1:
                ] else "The compartment is open."
        for order in orders:
            self.parcels[order].wrong_codes += 1
        left = self._max_wrong_codes - min(self.parcels[order].wrong_codes for order in orders)
        return False, f"Wrong code. Tries left: {left}."

    def open_all(self, until: float) -> None:
        self.parcels.clear()
        self._emptied, self.open_until = self._compartments, until

    def locks(self, now: float, serving: str | None) -> Compartment:
        """`serving` is the order whose sender is putting it in, or taking it back."""
        unlocked = set(self._emptied if now < self.open_until else ())
        if serving is not None:
            unlocked.add(self.parcels[serving].compartment if serving in self.parcels else self.free or 0)
        return Compartment(now, bool(self.parcels.keys() - {serving}), sum(1 << number for number in unlocked))
