"""A robot's side of the leases by which a fleet shares passages and places."""

from collections.abc import Collection

from courier.autonomy.mission.permission import Permission
from courier.core.tasks import LINK_TIMEOUT_S, Brief


class LeaseClient:
    def __init__(self) -> None:
        self.leases: set[str] = set()
        self._refused: set[str] = set()
        self._briefed_at: float | None = None

    def renew(self, brief: Brief, wanted: Collection[str], now: float) -> None:
        """A lease counts only while it is reported as wanted: the dispatcher frees it at the first report without."""
        self.leases, self._briefed_at = set(brief.leases) & set(wanted), now
        self._refused = set(brief.refused) & set(wanted)

    def keep(self, wanted: Collection[str]) -> None:
        self.leases &= set(wanted)
        self._refused &= set(wanted)

    def leave_for(self, name: str, now: float) -> Permission:
        """A robot that has never been briefed is alone, and needs nobody's word."""
        if self._briefed_at is None:
            return Permission(True)
        if now - self._briefed_at > LINK_TIMEOUT_S:
            return Permission(reason="waiting to hear from the dispatcher")
        return Permission(name in self.leases, f"waiting its turn at {name}", "way_taken" * (name in self._refused))
