"""Who may be in each passage and on each place: one robot at a time, in the order of asking.

A lease counts as held from the moment that it is granted, whether or not the brief arrives, until its robot reports
that it no longer wants it. It never runs out, because silence does not show that a passage is empty.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

from courier.core.tasks import LINK_TIMEOUT_S, Report

PATIENCE_S = 60.0  # with a holder that is silent or stopped. After it, those who wait are told to give up


@dataclass
class _Claim:
    held: set[str] = field(default_factory=set)
    awaited: set[str] = field(default_factory=set)
    asked_at: float = math.inf
    heard_at: float = -math.inf
    working_at: float = -math.inf  # when it was last heard with no stop latched
    stopped: bool = False


class Leases:
    """Reports must be heard in order. `Uplink` keeps a brief that crossed one from giving back a lease."""

    def __init__(self, robots: Iterable[str]) -> None:
        self._claims = {robot: _Claim() for robot in robots}
        self.unheard = set(self._claims)  # any of these may be anywhere, so nothing is granted until there are none

    def hear(self, robot: str, report: Report, now: float) -> None:
        claim = self._claims[robot]
        had = set(claim.held)
        if math.isfinite(report.pose.x):  # one that is lost, as after a restart, cannot tell what it has left
            claim.held.intersection_update(report.wants)
        claim.held.update(report.holds)
        awaited = set(report.wants) - claim.held
        if awaited.isdisjoint(claim.awaited):
            claim.asked_at = now
        if not report.stopped or robot in self.unheard:
            claim.working_at = now
        claim.awaited, claim.heard_at, claim.stopped = awaited, now, report.stopped
        self.unheard.discard(robot)
        if awaited or had != claim.held:
            self._grant(now)

    def remove(self, robot: str) -> None:
        del self._claims[robot]
        self.unheard.discard(robot)

    def clear(self, robot: str) -> None:
        """Take an operator's word that the robot is in nobody's way."""
        self._claims[robot] = _Claim()
        self.unheard.discard(robot)

    def granted(self, robot: str) -> tuple[str, ...]:
        """For `Brief.leases`."""
        return tuple(sorted(self._claims[robot].held))

    def refused(self, robot: str, now: float) -> tuple[str, ...]:
        """For `Brief.refused`: what the robot would wait for in vain.

        Either its holder has broken down, or the robot was the last to join a ring that waits for each other.
        """
        claim = self._claims[robot]
        if not claim.awaited:
            return ()
        in_vain = set(self.blocked(now))
        for other, theirs in self._claims.items():
            if not claim.awaited.isdisjoint(theirs.held) and self._closes_ring(robot, other):
                in_vain |= theirs.held
        return tuple(sorted(claim.awaited & in_vain))

    def holders(self) -> dict[str, str]:
        """The robot in each passage and place that is taken."""
        return {name: robot for robot, claim in self._claims.items() for name in sorted(claim.held)}

    def blocked(self, now: float) -> dict[str, str]:
        """Those of `holders` whose robot has long been silent or stopped."""
        holders = self.holders().items()
        return {name: robot for name, robot in holders if now - self._claims[robot].working_at > PATIENCE_S}

    def _grant(self, now: float) -> None:
        """Give each robot all that it waits for or none of it, so that two cannot each get half."""
        if self.unheard:
            return
        taken = set(self.holders())
        blocked = self.blocked(now)
        ready = [
            claim for claim in self._claims.values() if not claim.stopped and now - claim.heard_at <= LINK_TIMEOUT_S
        ]
        spoken_for: set[str] = set()
        for claim in sorted(ready, key=lambda claim: claim.asked_at):
            # One that holds something may pass the queue: whoever is ahead of it may be waiting for it to leave.
            if claim.awaited.isdisjoint(taken) and (claim.held or claim.awaited.isdisjoint(spoken_for)):
                taken |= claim.awaited
                claim.held |= claim.awaited
                claim.awaited = set()
            elif claim.awaited.isdisjoint(blocked):
                spoken_for |= claim.awaited

    def _closes_ring(self, robot: str, holder: str) -> bool:
        """Whether `holder` waits for `robot`, by way of none but those who asked before it."""
        last = (self._claims[robot].asked_at, robot)
        earlier = {name: claim for name, claim in self._claims.items() if (claim.asked_at, name) < last}
        frontier = [earlier.pop(holder)] if holder in earlier else []
        while frontier:
            awaited = frontier.pop().awaited
            if not awaited.isdisjoint(self._claims[robot].held):
                return True
            frontier += [earlier.pop(name) for name in list(earlier) if not awaited.isdisjoint(earlier[name].held)]
        return False
