"""What the suites on the graph-level simulation share."""

import shlex
from dataclasses import asdict, dataclass
from functools import lru_cache
from typing import Any, ClassVar

from courier.evaluation.suite import Row
from courier.fleet.survey import Survey, survey
from courier.robot import load_profile
from courier.world.load import load_world


@dataclass(frozen=True)
class GraphSuite:
    """Each episode is named by its seed. Each field but `count` is an option of `courier bench COMMAND`."""

    world: str
    profile: str
    seed: int
    count: int

    command: ClassVar[str]

    @property
    def survey(self) -> Survey:
        return _survey(self.world, self.profile)

    def settings(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if name != "count"}

    def episodes(self) -> list[str]:
        return [str(self.seed + number) for number in range(self.count)]

    def replay(self, episode: str) -> str:
        options = self.settings() | {"seed": episode, "episodes": 1}
        flags = (f"--{name.replace('_', '-')}={value}" for name, value in options.items())
        return shlex.join(("courier", "bench", self.command, *flags))

    def row(self, episode: str, seconds: float, reason: str = "") -> Row:
        """With a reason it has failed. Points on a graph touch nothing."""
        outcome = {"success": int(not reason), "seconds": round(seconds, 1), "contacts": 0, "at_fault_contacts": 0}
        return {"episode": episode, **outcome, "failure": self.command * bool(reason), "reason": reason}


@lru_cache(1)
def _survey(world: str, profile: str) -> Survey:
    return survey(load_world(world), load_profile(profile))
